"""Cache keys, from the content of the input, the declared settings and the source code."""

from collections.abc import Sequence

from vizbow.components import Component
from vizbow.data.collection import Item
from vizbow.recipe.schema import Stage, get_component_settings
from vizbow.runtime.cache import compute_cache_key, compute_source_digest

_PIXEL_MODULES = ("vizbow.data", "vizbow.pipeline.scaling")
_FEATURE_MODULES = (*_PIXEL_MODULES, "vizbow.features", "vizbow.pipeline.working_image")
_ENCODING_MODULES = (
    *_FEATURE_MODULES,
    "vizbow.runtime.simd",
    "vizbow.vocabulary",
    "vizbow.encoding",
    "vizbow.geometry",
    "vizbow.retrieval",
    "vizbow.constellations",
    "vizbow.plugins",
    "vizbow.recipe",
    "vizbow.pipeline",
)


def compute_images_key(items: Sequence[Item]) -> str:
    """Hash the content and order of `items`. Stored runs hold this key of their training images."""
    return compute_cache_key([item.digest for item in items])


def compute_component_key(component: Component, *stages: Stage) -> str:
    """Hash a component's class, its module's source and its settings: of `stages`, if given."""
    component_class = type(component)
    return compute_cache_key(
        component_class.__qualname__,
        compute_source_digest(component_class.__module__),
        component.get_plugin_digest(),
        component.get_weights_digest(),
        get_component_settings(component, *stages),
    )


def get_feature_version() -> str:
    """Return a digest of the source code from a file to its features."""
    return compute_source_digest(*_FEATURE_MODULES)


def get_encoding_version() -> str:
    """Return a digest of the source code from a file to its histogram."""
    return compute_source_digest(*_ENCODING_MODULES)


def get_method_version() -> str:
    """Return a digest of all source code that can change a score."""
    scoring_modules = "vizbow.metrics", "vizbow.classifiers", "vizbow.evaluation"
    return compute_source_digest(*_ENCODING_MODULES, *scoring_modules)
