"""The equations that pages show, with the current values."""
