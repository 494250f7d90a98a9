"""Images, collections, splits and teaching sets."""
