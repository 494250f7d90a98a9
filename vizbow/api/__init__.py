"""The inputs, results and figures of the public Python API."""
