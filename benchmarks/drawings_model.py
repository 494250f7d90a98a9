"""Rebuilds the built-in model `drawings`: `python -m benchmarks.drawings_model`.

It is the preset `objects` on the training images of the teaching set `objects`, at seed 0. The
Constellations page opens on it, so that a new installation has nothing to learn first.
"""

from vizbow import ImageClassifier, load_split
from vizbow.storage.builtin_models import get_builtin_path


def main() -> None:
    """Train and save the built-in model of the drawings."""
    train, _, labels, _ = load_split("built-in:objects")
    # Unlike the default classifier, a linear one stores no training histograms.
    classifier = ImageClassifier("objects", settings={"classifier": "ridge"})
    classifier.fit(train, labels).save(get_builtin_path("drawings"))


if __name__ == "__main__":
    main()
