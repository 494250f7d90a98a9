import io
import json
from dataclasses import replace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import confusion_matrix

from vizbow import ImageIndex, InputError
from vizbow.api.images import open_image
from vizbow.api.results import Detections
from vizbow.pipeline.detection import ObjectDetection
from vizbow.plots.matplotlib_export import draw_panels
from vizbow.plots.spec.scene import Arrows, Boxes, Circles, Lines, Scene, Squares, Wedges


def test_keypoints_are_drawn_at_their_coordinates_without_global_changes(split, classifier):
    trace, ax = classifier.trace_image(split[1][0]), Figure().subplots()
    state = plt.get_fignums(), mpl.rcParams.copy()
    assert trace.plot(ax) is ax
    assert trace._repr_png_().startswith(b"\x89PNG")
    assert (plt.get_fignums(), mpl.rcParams.copy()) == state
    assert (ax.get_xlim()[1], ax.get_ylim()[0]) == split[1][0].size
    boxes = [path.get_extents() for path in ax.collections[-1].get_paths()]
    centres = np.array([box.get_points().mean(axis=0) for box in boxes])
    assert centres == pytest.approx(
        trace.keypoints[trace.keypoints[:, 2] == trace.keypoints[0, 2], :2], abs=0.01
    )
    with pytest.raises(InputError, match="kind is 'nose'"):
        trace.plot(ax, kind="nose")


def test_histogram_is_drawn_with_its_values(split, classifier):
    trace = classifier.trace_image(split[1][0])
    ax = trace.plot(Figure().subplots(), kind="histogram")
    assert np.array_equal(ax.patches[0].get_data().values, trace.histogram)


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (Lines(1, 2, 3, 5), (1, 2, 3, 5)),
        (Boxes(1, 2, 3, 5), (1, 2, 3, 5)),
        (Circles(5, 4, 2, 0.0), (3, 2, 7, 6)),
        (Squares(5, 4, 2**0.5, np.pi / 4), (3, 2, 7, 6)),
        (Arrows(5, 4, np.pi / 2, 4), (4.2, 2, 5.8, 6)),
        (Wedges(5, 4, 2, 0, np.pi / 2), (5, 4, 7, 6)),
    ],
)
def test_mark_has_the_extent_of_its_specification(layer, expected):
    draw_panels(ax := Figure().subplots(), [Scene(10, 10, [layer])])
    assert ax.collections[-1].get_paths()[0].get_extents().extents == pytest.approx(expected)


def test_confusion_matrix_counts_and_keeps_labels_as_text(split, classifier):
    _, test, _, labels = split
    matrix = classifier.compute_confusion_matrix(test, labels)
    assert np.array_equal(matrix, confusion_matrix(labels, classifier.predict(test)))
    invalid_tex = np.array([rf"$\nope{{{name}$" for name in matrix.classes])
    ax = replace(matrix, classes=invalid_tex).plot(Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    assert [label.get_text() for label in ax.get_yticklabels()] == invalid_tex.tolist()
    with pytest.raises(InputError, match="'unicorn' is not among"):
        classifier.compute_confusion_matrix(test[:1], ["unicorn"])


def test_detections_are_a_list_that_draws_outlines():
    corners = (20, 30), (80, 30), (80, 70), (20, 70)
    detection = ObjectDetection("a", 9, True, 50, 50, 0, 1, False, corners, ())
    detections = Detections([detection], open_image(np.zeros((90, 120, 3), np.uint8)), ["a"])
    assert detections == [detection]
    pixels = detections.plot(Figure().subplots()).images[0].get_array()
    assert pixels[70, 50].any() and not pixels[50, 50].any()


def test_search_results_plot_even_if_a_file_is_gone(vizbow, photos, tmp_path):
    query = max((photos / "monuments").iterdir(), key=lambda path: path.stat().st_size)
    index = ImageIndex().add(photos / "monuments")
    index.save(tmp_path / "index")
    results = index.search(Image.open(query).convert("RGB"), top=2)
    assert json.loads(json.dumps(results)) == results
    command = "plot", "search", tmp_path / "index", query, "--out", tmp_path / "search.svg"
    assert vizbow(*command, "--box", "0,0,150,150").exit_code == 0
    assert f"1. {query.name}" in (tmp_path / "search.svg").read_text("utf-8")
    query.unlink()
    insets = results.plot(Figure().subplots()).child_axes
    assert [len(inset.images) for inset in insets] == [1, 0, 1]


def test_plot_command_writes_each_format_and_overwrites_only_figures(
    vizbow, split, classifier, tmp_path
):
    classifier.save(model := tmp_path / "model")
    image = split[1][0].path
    for kind, source, name, signature in [
        ("trace", image, "a.pdf", b"%PDF"),
        ("cells", image, "a.pdf", b"%PDF"),
        ("histogram", image, "a.PNG", b"\x89PNG"),
        ("confusion", "samples", "a.svg", b"<?xml"),
    ]:
        assert vizbow("plot", kind, model, source, "--out", tmp_path / name).exit_code == 0
        assert (tmp_path / name).read_bytes().startswith(signature)
    Image.open(image).save(photo := tmp_path / "photo.png")
    for arguments, message in [
        (("words", model, photo, "--out", photo), "not an earlier figure"),
        (("words", model, image, "--out", tmp_path / "b.jpg"), "must end in"),
        (("words", model, image, "--out", tmp_path / "b.svg", "--channel", 1), "channel is 1"),
        (("words", model, model, "--out", tmp_path / "b.svg"), "not an image"),
        (("detections", model, image, "--out", tmp_path / "b.svg"), "no objects"),
    ]:
        result = vizbow("plot", *arguments)
        assert result.exit_code == 2 and message in result.stderr
    assert not list(tmp_path.glob("b.*"))
