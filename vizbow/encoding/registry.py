"""The coders that the `coding` setting can name."""

from vizbow.components import Registry
from vizbow.encoding.base import Coder
from vizbow.encoding.fisher import FisherCoder
from vizbow.encoding.hard import HardCoder
from vizbow.encoding.llc import LlcCoder
from vizbow.encoding.soft import SoftCoder
from vizbow.encoding.sparse import SparseCoder
from vizbow.encoding.vlad import VladCoder

CODERS: Registry[Coder] = Registry(
    "coding",
    {
        "hard": HardCoder,
        "soft": SoftCoder,
        "sparse": SparseCoder,
        "fisher": FisherCoder,
        "vlad": VladCoder,
        "llc": LlcCoder,
    },
)
