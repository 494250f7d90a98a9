"""The evidence types, by their names in lesson files."""

from vizbow.lessons.evidence import (
    accuracy,
    codes,
    constellations,
    histograms,
    kernels,
    kmeans,
    objects,
    positions,
    search,
    words,
)

EVIDENCE_TYPES = frozendict(
    {
        "accuracy": accuracy.PREDICTIONS,
        "matrix": accuracy.CONFUSION_MATRICES,
        "histograms": histograms.HISTOGRAM_DISTANCES,
        "cells": histograms.PYRAMID_CELLS,
        "kernels": kernels.KERNEL_CONTRIBUTIONS,
        "k-means": kmeans.LLOYD_ITERATIONS,
        "words": words.WORD_CLUSTERS,
        "stand-ins": words.QUANTISATION_ERROR,
        "places": words.WORD_POSITIONS,
        "votes": codes.CODE_LENGTHS,
        "nudge": codes.SHIFT_STABILITY,
        "rebuild": codes.RECONSTRUCTION_ERROR,
        "constellation": constellations.POSE_INVARIANCE,
        "growth": objects.GROWTH,
        "object": objects.ROBUSTNESS,
        "rejection": objects.REJECTION,
        "postings": search.WORD_PRECISIONS,
        "ranking": search.RANKINGS,
        "matches": search.MATCH_PRECISIONS,
        "probe": positions.POSITION_PROBE,
        "embedding": positions.POSITION_EMBEDDING,
    }
)
