import numpy as np
import pytest

from tests.support.inspection import fit_small_model, get_test_item
from vizbow.data.collection import Item
from vizbow.pipeline.histograms import compute_histograms


@pytest.mark.parametrize("preset_name", ["spm", "fisher"])
@pytest.mark.parametrize("mirror", [True, False])
def test_only_a_mirrored_channel_is_invariant_to_flips(preset_name, mirror):
    model, pixels = fit_small_model(preset_name, mirror=mirror), get_test_item().read(96)
    items = [Item.from_pixels(pixels), Item.from_pixels(pixels[:, ::-1])]
    (original, flipped), _ = compute_histograms(model.encoders[0], items)
    assert np.allclose(original, flipped, atol=1e-4) == mirror
    assert original == pytest.approx(model.trace_image(items[0])[0].histogram, abs=1e-4)
