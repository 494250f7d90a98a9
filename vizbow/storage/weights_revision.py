"""The record, in a model file, of the pretrained weights that its words were learned with."""

import re
import shlex

import numpy as np
from numpy.typing import NDArray

from vizbow.errors import InputError
from vizbow.features.backbones.weights import is_hub_name
from vizbow.recipe.schema import Channel
from vizbow.vocabulary.stored_arrays import StoredArrays


def get_revision_arrays(channel: Channel) -> dict[str, NDArray[np.uint8]]:
    """Return the digest and the hub revision of the channel's weights, if any, as ASCII."""
    if (weights := channel.stages.extractor.require_weights()) is None:
        return {}
    texts = {"digest": weights.digest, "revision": weights.revision}
    return {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}


def check_revision(channel: Channel, stored: StoredArrays) -> None:
    """Raise InputError unless this machine has the weights that `stored` describes."""
    if (weights := channel.stages.extractor.require_weights()) is None:
        return
    if not {"digest", "revision"} <= stored.keys():
        raise ValueError("the revision of the weights is missing")
    if stored["digest"].tobytes() == weights.digest.encode():
        return
    remedy, revision = "Restore them", stored["revision"].tobytes().decode()
    # The file is untrusted, and the user may paste this command.
    if is_hub_name(channel.backbone) and re.fullmatch("[0-9a-f]{40}", revision):
        remedy = f"Run vizbow weights {shlex.quote(channel.backbone)} --revision {revision}"
    raise InputError(
        f"This model was trained with other weights of {channel.backbone} than those on this "
        f"machine. {remedy}, or train the model again."
    )
