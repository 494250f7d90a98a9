"""Shows how the current collection was read."""

from html import escape

import streamlit as st

from vizbow.data.formatting import format_count
from vizbow.data.summary import Summary, summarize_collection
from vizbow.plots.escaping import escape_markdown
from vizbow.ui.state import view
from vizbow.ui.widgets.labelling import show_labelling_button

_MAX_SKIPPED_SHOWN = 500
_STYLE = """<style>
dl.collection-summary { display: flex; flex-wrap: wrap; gap: .25rem 2rem; margin: 0; padding: 0; }
.collection-summary div { display: flex; gap: .5rem; min-width: 0; }
.collection-summary dt, .collection-summary dd { margin: 0; font-size: .875rem; }
.collection-summary dt { flex: none; font-weight: 600; }
.collection-summary dd { opacity: .8; overflow-wrap: anywhere; }
@media (max-width: 640px) { .collection-summary dt { width: 3.25rem; } }
</style>"""


def show_summary() -> None:
    """Show the layout, the classes and the split, then the notes and the omitted files."""
    collection = view.get_collection()
    summary = summarize_collection(collection, view.get_split(), view.get_seed())
    if not view.is_presenting():
        st.html(_STYLE + _format_fields(summary))
    if not collection.classes:
        show_labelling_button("summary")
    for note in summary.notes:
        st.info(escape_markdown(note))
    if skipped := collection.skipped:
        verb = "was" if len(skipped) == 1 else "were"
        title = f"{format_count(len(skipped), 'file')} {verb} skipped"
        with st.expander(title, icon=":material/warning:"):
            if len(skipped) > _MAX_SKIPPED_SHOWN:
                st.text("\n".join(summary.left_out[:_MAX_SKIPPED_SHOWN]))
            else:
                st.text("\n".join(f"{path}: {reason}" for path, reason in skipped))


def _format_fields(summary: Summary) -> str:
    fields = {"Read": summary.layout, "Classes": summary.classes, "Split": summary.split}
    rows = (f"<div><dt>{term}</dt><dd>{escape(text)}</dd></div>" for term, text in fields.items())
    return f'<dl class="collection-summary">{"".join(rows)}</dl>'
