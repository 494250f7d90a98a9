import numpy as np

from tests.support.inspection import get_test_item
from vizbow.inspection.features import FeatureView
from vizbow.pipeline.scaling import ImageScaling
from vizbow.pipeline.working_image import WorkingImage
from vizbow.recipe.schema import Channel


def test_selected_patch_is_tracked_under_rotation():
    view = FeatureView(WorkingImage(get_test_item(), ImageScaling(160)), Channel().stages)
    original, rotated = (view.rotate(angle).describe_patch(100) for angle in (0, np.pi / 2))
    assert original.patch.std() > 5
    assert np.abs(np.rot90(original.patch, -1).astype(int) - rotated.patch).mean() < 1
