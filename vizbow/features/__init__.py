"""Local feature extraction: the `Extractor` base class, and one extractor a module."""
