"""Classifiers of histograms: the `Classifier` base class, and one classifier a module."""
