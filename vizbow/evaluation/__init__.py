"""Experiments, runs, comparisons, sweeps and reproductions."""
