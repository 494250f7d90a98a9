"""Learning visual words: sampling, projection, clustering and nearest-neighbour search."""
