"""The extractors that the setting `features` can name."""

from vizbow.components import Registry
from vizbow.features.base import Extractor
from vizbow.features.colour_statistics import ColourStatistics
from vizbow.features.curvature import Curvature
from vizbow.features.dense_sift import DenseSift
from vizbow.features.keypoints import SiftKeypoints
from vizbow.features.object_keypoints import ObjectKeypoints
from vizbow.features.opponent_sift import OpponentSift
from vizbow.features.pretrained import PretrainedPatches
from vizbow.features.regions import RegionPairs

EXTRACTORS = Registry[Extractor](
    "features",
    {
        "sift": DenseSift,
        "opponent-sift": OpponentSift,
        "curvature": Curvature,
        "colour": ColourStatistics,
        "regions": RegionPairs,
        "keypoints": SiftKeypoints,
        "object-keypoints": ObjectKeypoints,
        "pretrained": PretrainedPatches,
    },
)
