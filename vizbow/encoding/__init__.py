"""From local features to a histogram: coding, pooling and weighting."""
