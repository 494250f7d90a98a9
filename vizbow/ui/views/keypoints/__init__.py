"""The parts of the Keypoints page."""
