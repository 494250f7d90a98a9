"""The query parameters of the Lessons page."""

from vizbow.ui.state.parameter import Parameter

SKIPPED_GUESS = -1
"""The value of `GUESS` if the visitor asked for the evidence without a prediction."""

LESSON = Parameter("lesson", "")
STEP = Parameter("step", 1, minimum=1)
STAGED = Parameter("staged", "")
"""The identifier of the step that last set the controls, such as `2-bag.1`."""
GUESS = Parameter("guess", SKIPPED_GUESS - 1, minimum=SKIPPED_GUESS)
"""The index of the predicted choice. The default means that there is no prediction yet."""
FRAME = Parameter("frame", 0, minimum=0)
