import pytest

from tests.support.inspection import fit_small_model, get_training_set
from vizbow.classifiers.registry import CLASSIFIERS
from vizbow.inspection import neighbours


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_training_image_is_its_own_nearest_neighbour(classifier, monkeypatch):
    model, training = fit_small_model("scc", classifier=classifier), get_training_set()
    monkeypatch.setattr(neighbours, "_MAX_BATCH_BYTES", 3 * 4 * model.bin_count)
    first, second = neighbours.find_nearest_images(model, training, training.items[4], 2)
    assert first == (training.items[4], pytest.approx(1, abs=1e-4))
    assert second[1] < 0.999
