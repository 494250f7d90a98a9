"""Consistency between the components of a loaded model. Each validates its own arrays.

Compiled kernels do not check array bounds, so a mismatch must be found before they run.
"""

import numpy as np

from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.model import Model
from vizbow.pipeline.scaling import MIN_SHORT_SIDE
from vizbow.pipeline.trace import trace_pixels
from vizbow.plugins.function import MAX_MAGNITUDE, PluginError
from vizbow.vocabulary.stored_arrays import StoredArrays

# Words and axes are of order 1. Within these bounds, squared distances stay finite in float32.
_MAX_AXIS_MAGNITUDE, _MAX_WORD_MAGNITUDE, _MAX_BIN_MAGNITUDE = 10, 1e6, 1e12


def check_encoder(encoder: Encoder) -> None:
    """Raise ValueError if the stages of `encoder` do not match each other or its settings."""
    stages = encoder.stages
    # A plugin's descriptors can have any scale, and so can their mean and the words.
    plugin_limit = 100 * MAX_MAGNITUDE if stages.extractor.get_plugin_digest() else None
    _check_magnitudes(stages.projection.get_arrays(), plugin_limit or _MAX_AXIS_MAGNITUDE)
    _check_magnitudes(stages.coder.get_arrays(), plugin_limit or _MAX_WORD_MAGNITUDE)
    _check_magnitudes(stages.weighting.get_arrays(), _MAX_WORD_MAGNITUDE)
    if encoder.word_count > stages.coder.words:
        raise ValueError(f"there are {encoder.word_count} words for words={stages.coder.words}")
    _check_vector_dimension(encoder)
    if (objects := encoder.objects) is not None:
        if not stages.has_objects or encoder.constellations is not None:
            raise ValueError("the arrays do not match the setting objects")
        if len(objects.model.space_word_embeddings) != encoder.word_count:
            raise ValueError(f"the objects do not have {encoder.word_count} words")
    if (constellations := encoder.constellations) is None:
        return
    if constellations.words.max(initial=0) >= encoder.word_count:
        raise ValueError(f"a constellation names a word outside the {encoder.word_count} words")
    if constellations.max_keypoints != stages.constellation_learner.constellation_keypoints:
        raise ValueError(f"keypoints={constellations.max_keypoints} differs from the recipe")


def check_model(model: Model) -> None:
    """Raise ValueError if the classifier or the constellations do not match the rest of `model`."""
    classifier, class_count = model.classifier, len(model.classes)
    for encoder in model.encoders:
        if (encoder.objects is not None) != encoder.stages.has_objects:
            raise ValueError("the arrays do not match the setting objects")
        if (encoder.constellations is not None) != encoder.stages.has_constellations:
            raise ValueError("the arrays do not match the setting constellations")
        if encoder.bin_model is not None and encoder.bin_model.class_count != class_count:
            raise ValueError(f"the constellations do not have {class_count} classes")
    if class_count == 1:
        return
    if not len(classifier.coefficients) or classifier.class_count != class_count:
        shape = classifier.coefficients.shape
        raise ValueError(f"coefficients has shape {shape} for {class_count} classes")
    bin_counts = tuple(encoder.bin_count for encoder in model.encoders)
    if classifier.bin_counts != bin_counts:
        raise ValueError(f"references have {classifier.bin_counts} bins, expected {bin_counts}")
    _check_magnitudes({"shares": classifier.channel_weights}, 1)
    for references in classifier.references:
        _check_magnitudes({"references": references}, _MAX_BIN_MAGNITUDE)


def _check_magnitudes(arrays: StoredArrays, limit: float) -> None:
    for name, array in arrays.items():
        if max(-array.min(initial=0), array.max(initial=0)) > limit:
            raise ValueError(f"{name} has values outside ±{limit:g}")


def _check_vector_dimension(encoder: Encoder) -> None:
    """Project real features with NumPy, which checks shapes under every combination of settings."""
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    pixels = pixels.repeat(MIN_SHORT_SIDE // 8, axis=0).repeat(MIN_SHORT_SIDE // 8, axis=1)
    try:
        dimension = trace_pixels(encoder, pixels).vectors.shape[1]
    except PluginError:
        return  # It need not work on noise. Each trace checks the length of its own vectors.
    except ValueError, KeyError, IndexError:
        dimension = None
    if dimension != encoder.coder.word_vectors.shape[1]:
        raise ValueError("the words and the embedding do not match the recipe")
