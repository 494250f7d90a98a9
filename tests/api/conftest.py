import pytest

from vizbow import ImageClassifier, load_split


@pytest.fixture(scope="package")
def split():
    return load_split("samples", train_per_class=5)


@pytest.fixture(scope="package")
def classifier(split):
    train, _, labels, _ = split
    return ImageClassifier("spm", words=24, levels=[1, 2], max_side=96).fit(train, labels)
