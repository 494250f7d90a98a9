"""The exception for errors that the user can correct."""

OUT_OF_MEMORY = "Memory ran out. Use fewer words, levels or images."


class InputError(ValueError):
    """Invalid user input. The message is displayed verbatim, without a traceback."""
