import inspect
import re

import vizbow
from vizbow.api.images import SplitImage
from vizbow.api.results import ConfusionMatrix, Detections, SearchResults
from vizbow.api.trace import ImageTrace
from vizbow.pipeline.detection import MatchedPart, ObjectDetection
from vizbow.runtime.paths import TOP_LEVEL

RESULT_CLASSES = [
    ConfusionMatrix,
    Detections,
    ImageTrace,
    MatchedPart,
    ObjectDetection,
    SearchResults,
    SplitImage,
]


def list_members(value):
    """Return the public attributes that VizBoW defines on a class, and all their parameters."""
    names, functions = set(), [value]
    if inspect.isclass(value):
        bases = [base for base in value.__mro__ if base.__module__.startswith("vizbow")]
        names = {name for base in bases for name in (*vars(base), *inspect.get_annotations(base))}
        # scikit-learn generates the methods `set_*_request`.
        names = {name for name in names if not re.match(r"_|set_\w+_request", name)}
        functions = [getattr(value, name, None) for name in names]
        functions += [value.__init__] * (value not in RESULT_CLASSES)
    for function in filter(inspect.isroutine, functions):
        if callable(function):
            names |= set(inspect.signature(function).parameters) - {"self", "args", "kwargs"}
    return names


def test_every_public_name_member_and_parameter_is_documented():
    text = (TOP_LEVEL / "docs" / "python.md").read_text("utf-8")
    spans = re.findall(r"`([^`\n]+)`", text)
    values = [*(getattr(vizbow, name) for name in vizbow.__all__), *RESULT_CLASSES]
    names = {name for value in values for name in (value.__name__, *list_members(value))}
    assert not names - set(re.findall(r"\w+", " ".join(spans)))
