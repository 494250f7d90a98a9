"""The parts of the Histograms page."""
