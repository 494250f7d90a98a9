"""The parts of the Constellations page."""
