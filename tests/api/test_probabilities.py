from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from vizbow import ImageClassifier, InputError
from vizbow.classifiers.base import KernelSource
from vizbow.classifiers.calibration import fit_temperature
from vizbow.classifiers.registry import CLASSIFIERS
from vizbow.data.collection import Item
from vizbow.pipeline.caches import NO_CACHES
from vizbow.pipeline.probabilities import assign_calibration_folds, compute_probabilities
from vizbow.pipeline.training_set import TrainingSet
from vizbow.runtime.paths import TOP_LEVEL


def test_temperature_of_sampled_labels_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(4000, 5))
    class_indices = (scores / 0.4 + rng.gumbel(size=scores.shape)).argmax(axis=1)
    assert fit_temperature(scores, class_indices) == pytest.approx(0.4, rel=0.06)


def test_few_scores_without_an_error_do_not_give_certainty():
    scores = np.eye(2)[[0, 1] * 4]
    temperature = fit_temperature(scores, scores.argmax(axis=1))
    assert softmax(scores[0] / temperature)[0] == pytest.approx(9 / 10, abs=1e-3)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_confidence_matches_the_accuracy_on_new_histograms(name):
    rng = np.random.default_rng(0)
    class_indices = np.arange(1500) % 3
    counts = rng.poisson(rng.uniform(3, 4.5, (3, 60))[class_indices]).astype(np.float32)
    source = KernelSource([counts / counts.sum(axis=1, keepdims=True)], ["chi2"], [1])
    labels = np.where(np.eye(3)[class_indices[:300]], 1, -1)
    training = replace(source.select(np.arange(300)), folds=np.arange(300) % 5)
    fitted = CLASSIFIERS[name]().fit(training, labels)
    scores = fitted.decision_function(source.select(np.arange(300, 1500)))
    accuracy = np.mean(scores.argmax(axis=1) == class_indices[300:])
    assert 0.4 < accuracy < 0.95
    confidence = softmax(scores / fitted.temperature, axis=1).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy, abs=0.08)


def test_near_duplicates_share_a_fold(split):
    originals = [Item.from_pixels(np.asarray(image), label=image.label) for image in split[0]]
    copies = [Item.from_pixels(item.read(160), label=item.label) for item in originals]
    folds = assign_calibration_folds(TrainingSet([*originals, *copies]), NO_CACHES).reshape(2, -1)
    assert np.array_equal(*folds) and set(folds[0]) == set(range(5))


def test_probabilities_agree_with_predict_and_survive_saving(split, classifier, tmp_path):
    probabilities = classifier.predict_proba(split[1])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (classifier.classes_[probabilities.argmax(axis=1)] == classifier.predict(split[1])).all()
    classifier.save(tmp_path / "model")
    loaded = ImageClassifier.load(tmp_path / "model")
    assert loaded.predict_proba(split[1]) == pytest.approx(probabilities, abs=1e-4)


def test_tie_goes_to_the_predicted_class(classifier):
    order = tuple(reversed(range(len(classifier.classes_))))
    model = replace(classifier.model_, tie_order=order)
    assert compute_probabilities(model, np.zeros((1, len(order)), np.float32)).argmax() == order[0]


def test_model_without_calibration_names_the_cause(split):
    images = split[0][:2]
    with pytest.raises(InputError, match="two distinct images of each class"):
        ImageClassifier(words=4, max_side=64).fit(images, [0, 1]).predict_proba(images)
    path = TOP_LEVEL / "tests" / "stored" / "version-1" / "32-pixels" / "model.npz"
    with pytest.raises(InputError, match="format version 1"):
        ImageClassifier.load(path).predict_proba(images)
