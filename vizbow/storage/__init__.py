"""File formats and their migrations, and the workspace."""
