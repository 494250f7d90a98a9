"""Bag-of-visual-words image recognition in which every step can be seen and changed."""

from vizbow.errors import InputError
lazy from vizbow.api.features import extract_dense_sift
lazy from vizbow.api.images import read_image
lazy from vizbow.estimators import BagOfWords, ImageClassifier, load_split
lazy from vizbow.image_index import ImageIndex
lazy from vizbow.plugins.registration import register_coder, register_extractor

__all__ = [
    "BagOfWords",
    "ImageClassifier",
    "ImageIndex",
    "InputError",
    "extract_dense_sift",
    "load_split",
    "read_image",
    "register_coder",
    "register_extractor",
]
