"""The classifiers that the setting `classifier` can name."""

from vizbow.classifiers.base import Classifier
from vizbow.classifiers.kda import KernelDiscriminant
from vizbow.classifiers.nearest import NearestNeighbour
from vizbow.classifiers.ridge import RidgeRegression
from vizbow.classifiers.svm import LinearSvm
from vizbow.components import Registry

CLASSIFIERS = Registry[Classifier](
    "classifier",
    {
        "kda": KernelDiscriminant,
        "svm": LinearSvm,
        "ridge": RidgeRegression,
        "nearest": NearestNeighbour,
    },
    accepts_plugins=False,
)
