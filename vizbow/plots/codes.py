"""One feature's hard, soft and sparse codes, as bars over the words' patches."""

import numpy as np

from vizbow.inspection.codes import CodeComparison, CodeExcerpt
from vizbow.plots.spec.scene import Boxes, Labels, Layer, Lines, Raster, Scene

_BASELINE_Y, _MAX_BAR_HEIGHT = 40, 34
_BAR_PITCH, _BAR_WIDTH = 14.0, 12.5


def create_code_scenes(comparison: CodeComparison) -> list[Scene]:
    """Draw one scene for each of the three codes."""
    hard, soft, sparse, sigma, beta = comparison
    return [
        _create_scene(hard, "Hard", "The nearest word takes the whole vote."),
        _create_scene(soft, "Soft", f"σ = {sigma:.3g}: {_format_word_count(soft)} above 1%."),
        _create_scene(
            sparse, "Sparse", f"β = {beta:.2g}: rebuilt from {_format_word_count(sparse)}."
        ),
    ]


def _create_scene(excerpt: CodeExcerpt, title: str, caption: str) -> Scene:
    left = _BAR_PITCH * np.arange(len(excerpt.words)) + 1
    centre, right = left + _BAR_WIDTH / 2, left + _BAR_WIDTH
    top = _BASELINE_Y - _MAX_BAR_HEIGHT * np.minimum(np.abs(excerpt.weights), 1)
    layers: list[Layer] = [
        Raster(patch, (x, _BASELINE_Y + 1.5, _BAR_WIDTH, _BAR_WIDTH))
        for x, patch in zip(left.tolist(), excerpt.patches, strict=True)
    ]
    layers += [
        Boxes(left, top, right, _BASELINE_Y, colour="accent", fill_opacity=1, line_width=0),
        Lines(0, _BASELINE_Y, 99, _BASELINE_Y, colour="faint", halo=False, line_width=1),
        Labels(
            centre,
            top - 3,
            [f"{weight:.2f}" if weight else "" for weight in excerpt.weights],
            "ink",
        ),
        Labels(centre, _BASELINE_Y + 17.5, list(map(str, excerpt.words))),
    ]
    return Scene(99, 61, layers, title=title, caption=caption)


def _format_word_count(excerpt: CodeExcerpt) -> str:
    return f"{excerpt.active_count} word{'' if excerpt.active_count == 1 else 's'}"
