"""The switches of a search. All of them apply to the same index."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchOptions:
    """Which steps a search uses."""

    tf_idf: bool = True
    """Weight each word by its inverse document frequency."""
    stop_list: bool = True
    """Ignore the most frequent words."""
    signatures: bool = True
    """Count a shared word only as far as the two residual signatures agree."""
    verification: bool = True
    """Rank first the images whose matches one transform explains."""
    expansion: bool = True
    """Search again from the verified results. It has no effect without `verification`."""
