"""Three images beside their histograms, with the votes for one word highlighted."""

from collections.abc import Mapping

import streamlit as st

from vizbow.inspection.histograms import compare_histograms, get_bin_word
from vizbow.inspection.words import find_strongest_words
from vizbow.pipeline.encoder import Encoder
from vizbow.pipeline.trace import EncodingTrace
from vizbow.plots.histograms import create_comparison_panels
from vizbow.ui.canvas.component import Pick, show_canvas
from vizbow.ui.state import view
from vizbow.ui.state.parameters import WORD

CANVAS_KEY = "histograms"
_COLUMN_WIDTHS = (1.3, 4.7, 1)


def show_comparison(traces: Mapping[str, EncodingTrace], word: int) -> None:
    """Show a row for each role in `traces`. A click on a feature or a bin selects its word."""

    def select_word(pick: Pick) -> None:
        row, column = divmod(pick.panel_index, len(_COLUMN_WIDTHS))
        trace, index = list(traces.values())[row], pick.target_index
        if index is not None and column:
            WORD.set(get_bin_word(trace.encoder, index))
        elif index is not None:
            WORD.set(int(find_strongest_words(trace)[index]))

    rows = compare_histograms(traces, word, link_bins=True)
    panels = create_comparison_panels(rows, view.get_collection().classes, word)
    show_canvas(panels, CANVAS_KEY, columns=list(_COLUMN_WIDTHS), height=0.155, on_pick=select_word)


def show_captions(encoder: Encoder, word: int) -> None:
    """Explain the figure, and how α acts on the encoder's words."""
    st.caption(
        f"Yellow marks the votes for word {word}. Point at a bin to light its features, or at a "
        "feature to light its bins. Click to follow that word."
    )
    if not view.is_presenting():
        st.caption(
            "The marks on α are the paper's settings. Its fractions are on another scale: see the "
            "formulas. Photos differ in many ways at once; “Move its parts” shows place alone."
        )
    if encoder.coder.is_scale_invariant:
        st.caption(
            "A mixture learns the scale of each coordinate, so α hardly moves a Fisher vector."
        )
    elif not encoder.coder.samples_words:
        st.caption(
            "While α moves, the k-means words are only rescaled. They are learned again after."
        )
