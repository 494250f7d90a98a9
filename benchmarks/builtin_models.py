"""Rebuilds the built-in model: `python -m benchmarks.builtin_models DATA`.

DATA has Caltech-101's class directories. The shipped model is from photos 1 to 60 of each class,
and for faces from the odd-numbered photos 1 to 119.
"""

import argparse
from pathlib import Path

from vizbow import ImageClassifier
from vizbow.storage.builtin_models import get_builtin_path

CLASS_DIRECTORIES = frozendict(
    car="car_side", face="Faces_easy", motorbike="Motorbikes", piano="grand_piano"
)
TRAINING_COUNT = 60
"""Photos of each class. Fewer would show mostly one person's face."""


def main() -> None:
    """Train and save the built-in Caltech model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    labels = {
        path: label
        for label, directory in CLASS_DIRECTORIES.items()
        for path in sorted((data / directory).iterdir())[:TRAINING_COUNT]
    }
    # A linear classifier stores one weight vector for each class, and nothing of a single photo.
    # A second view could be the mean of so few photos that they remain recognisable.
    classifier = ImageClassifier("objects", settings={"classifier": "ridge", "objects": 1})
    classifier.fit(list(labels), list(labels.values())).save(get_builtin_path("caltech"))


if __name__ == "__main__":
    main()
