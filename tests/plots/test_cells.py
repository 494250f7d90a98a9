from dataclasses import replace

import numpy as np
import pytest

from tests.support.inspection import trace_training_image
from vizbow.encoding.pyramid import Level
from vizbow.plots.cells import create_cell_layers, create_level_scenes
from vizbow.plots.histograms import create_sections
from vizbow.vocabulary.cues import compute_geometric_cues


@pytest.mark.parametrize("cue", ["x", "y", "radius", "polar-angle"])
def test_borders_lie_where_the_cue_changes_cell(cue):
    trace = trace_training_image()
    (lines,) = create_cell_layers(trace, Level((cue,), 3, 0))
    x, y = np.broadcast_arrays(lines.x1, lines.y1)
    thirds = 3 * compute_geometric_cues(replace(trace.features, x=x, y=y))[cue]
    np.testing.assert_allclose(thirds, thirds.round(), atol=1e-4)
    assert {1, 2} <= set(thirds.round())


def test_sections_and_scenes_name_each_level():
    trace = trace_training_image(pyramids="x,y:1,2;angle:3;colour:2")
    expected = [("all", 16), ("2 × 2", 64), ("3 angle wedges", 48), ("2 colour bands", 32)]
    assert [
        (section.name, section.bar_count) for section in create_sections(trace.encoder)
    ] == expected
    scenes = [(scene.title, scene.caption) for scene in create_level_scenes(trace)]
    assert scenes == [(name, f"{count} bins") for name, count in expected[1:]]
