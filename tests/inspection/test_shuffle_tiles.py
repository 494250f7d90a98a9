import numpy as np

from vizbow.inspection.thumbnails import shuffle_tiles


def test_shuffling_moves_every_tile_and_keeps_every_pixel():
    pixels = np.arange(81, dtype=np.uint8).reshape(9, 9, 1)
    shuffled = shuffle_tiles(pixels, 0)
    assert (shuffled != pixels).all()
    assert sorted(shuffled.ravel()) == list(range(81))
