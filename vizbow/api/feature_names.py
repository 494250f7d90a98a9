"""The names of a histogram's bins."""

from collections.abc import Sequence
from itertools import product

from vizbow.pipeline.encoder import Encoder


def list_bin_names(encoders: Sequence[Encoder]) -> list[str]:
    """Return a name such as "channel1_cell4_word7" for each bin, omitting axes of length 1."""
    names = []
    for prefix, encoder in zip(_number_axis("channel{}_", len(encoders)), encoders, strict=True):
        cells = _number_axis("cell{}_", encoder.stages.cell_count)
        words = [f"word{index}" for index in range(encoder.word_count)]
        components = _number_axis("_component{}", encoder.bins_per_word)
        names += ["".join(parts) for parts in product([prefix], cells, words, components)]
        kind = "constellation" if encoder.objects is None else "object"
        learned_bin_count = encoder.bin_count - encoder.word_bin_count
        names += [f"{prefix}{kind}{index}" for index in range(learned_bin_count)]
    return names


def _number_axis(template: str, length: int) -> list[str]:
    return [template.format(index) for index in range(length)] if length > 1 else [""]
