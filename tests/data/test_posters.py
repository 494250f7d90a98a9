"""The teaching set `posters`, and the search checked against its true corners."""

import cv2
import numpy as np
import pytest

from vizbow.data.duplicates import group_fingerprints
from vizbow.data.loader import open_collection
from vizbow.data.synthetic.posters import IMAGE_SIZE, get_poster_corners, render_wall
from vizbow.geometry.verification import project_points
from vizbow.inspection.ranking import RegionSearch, get_default_box
from vizbow.jobs.index_task import build_index_inline, decide_index_build
from vizbow.retrieval.options import SearchOptions
from vizbow.retrieval.search import get_corners

# The lessons use the same index, which one worker then builds once.
pytestmark = pytest.mark.xdist_group("lessons")


@pytest.fixture(scope="module")
def posters():
    return open_collection("posters")


def test_set_is_indexed_inline_and_has_no_near_duplicates(posters):
    assert (len(posters.items), len(posters.classes), posters.notes) == (50, 5, ())
    assert len(set(group_fingerprints(posters.items).values())) == 50
    assert decide_index_build(posters).is_inline


@pytest.mark.parametrize("seed", range(6))
def test_corners_enclose_the_rendered_photo(seed):
    green = np.full((200, 300, 3), (0, 255, 0), np.uint8)
    flyer = np.zeros((200, 200, 3), np.uint8)
    image, corners = render_wall(green, [flyer, flyer], seed / 5, np.random.default_rng(seed))
    assert ((corners >= 0) & (corners <= IMAGE_SIZE)).all()
    rows, columns = (image[..., 1].astype(int) - image[..., 0] > 110).nonzero()
    polygon = corners.astype(np.float32)
    points = np.column_stack([columns, rows]) + 0.5
    hull = cv2.convexHull(points.astype(np.float32))[:, 0].tolist()
    assert min(cv2.pointPolygonTest(polygon, point, True) for point in hull) > -1
    assert len(points) > 0.6 * cv2.contourArea(polygon)


def test_search_finds_each_poster_at_its_true_corners(posters):
    index, precisions, errors = build_index_inline(posters), [], []
    for item in (item for item in posters.items if item.name.endswith("001.jpg")):
        search = RegionSearch(posters, index, item, get_default_box(item))
        ranking = search.rank_images(SearchOptions())
        precisions.append(ranking.compute_average_precision(search.is_relevant))
        for result in ranking.top_results:
            if result.is_verified and search.is_relevant[result.image_index]:
                pair = item, posters.items[result.image_index]
                true_corners = np.float32([get_poster_corners(wall) for wall in pair])
                homography = cv2.getPerspectiveTransform(*true_corners)
                expected = project_points(homography, get_corners(search.box))
                errors.append(np.linalg.norm(result.corners - expected, axis=1).mean())
    assert np.mean(precisions) > 0.9
    assert len(errors) >= 40
    assert np.median(errors) < 2
    assert np.quantile(errors, 0.9) < 10
