"""The largest input that VizBoW accepts. Each limit is far above real use."""

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 1 << 30
MAX_FILES = 200_000
MAX_UNPACKED_BYTES = 20 << 30
MAX_SIDE = 4_096
MAX_WORDS = 50_000
MAX_BINS = 2_000_000
MAX_TRAINING_IMAGES = 25_000
MAX_INDEXED_IMAGES = 100_000
MAX_HISTOGRAM_BYTES = 12 << 30

MAX_COMPRESSION = 100
MAX_UNCHECKED_ARCHIVE_BYTES = 256 << 20
"""Past this size, an archive may unpack to at most `MAX_COMPRESSION` times its own."""

MAX_CACHED_DIRECTORY_BYTES = 4 << 30
"""Unpacked archives and teaching sets are cached up to this total size."""
