"""Detects that a plugin computes something else than when a model was saved.

A digest of the code would also change with a comment, or with the version of Python.
"""

import warnings
from contextlib import suppress

import numpy as np

from vizbow.array_types import Floats
from vizbow.pipeline.encoder import Encoder
from vizbow.plugins.component import PluginComponent
from vizbow.plugins.function import PluginError
from vizbow.vocabulary.stored_arrays import StoredArrays

_RELATIVE_TOLERANCE = 0.01


def compute_fingerprints(encoder: Encoder) -> dict[str, Floats]:
    """Return each plugin's fingerprint by its setting, unless it fails on the probe input."""
    fingerprints = {}
    for component in (encoder.stages.extractor, encoder.coder):
        if isinstance(component, PluginComponent):
            with suppress(PluginError):
                fingerprints[component.plugin.setting] = component.compute_fingerprint()
    return fingerprints


def check_fingerprints(encoder: Encoder, stored: StoredArrays) -> None:
    """Warn of each plugin whose fingerprint differs from the `stored` one."""
    for setting, actual in compute_fingerprints(encoder).items():
        expected = np.asarray(stored.get(setting, actual), np.float64)
        tolerance = _RELATIVE_TOLERANCE * np.abs(actual).max(initial=0)
        if expected.shape != actual.shape or not np.allclose(actual, expected, atol=tolerance):
            warnings.warn(
                f"{setting}={getattr(encoder.channel, setting)} gives other results than when "
                "this model was saved, so its predictions are unreliable. Train it again.",
                stacklevel=1,
            )
