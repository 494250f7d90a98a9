"""The canvas and the live slider. The JavaScript in `static/` only draws and reports input."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from vizbow.plots.spec.scene import Panel
from vizbow.ui.canvas.payload import pack_panels
from vizbow.ui.server.preview import Preview

STATIC_DIRECTORY = Path(__file__).parent / "static"
STATIC_ROUTE = "drawing"


@cache
def read_stylesheet(name: str) -> str:
    """Return the text of `static/<name>.css`."""
    return (STATIC_DIRECTORY / f"{name}.css").read_text("utf-8")


def compute_script_digest(directory: Path) -> str:
    """Return a short hash of all JavaScript files in `directory`."""
    scripts = b"".join(path.read_bytes() for path in sorted(directory.glob("*.js")))
    return hashlib.sha256(scripts).hexdigest()[:12]


def _create_loader_script(module_name: str) -> str:
    """Streamlit sends a component's script with every rerun, so this only imports the module."""
    # The digest in the URL invalidates scripts that a browser cached before an upgrade.
    url = f"{STATIC_ROUTE}/{compute_script_digest(STATIC_DIRECTORY)}/{module_name}.js"
    return (
        f'const component = await import(new URL("{url}", document.baseURI));\n'
        "export default component.default;"
    )


_mount_board = st.components.v2.component(
    "canvas", js=_create_loader_script("board"), css=read_stylesheet("board")
)
_mount_slider = st.components.v2.component(
    "live_slider", js=_create_loader_script("slider"), css=read_stylesheet("slider")
)


class Pick(NamedTuple):
    """What a user selected on a canvas."""

    panel_index: int
    target_index: int | None
    """The index of a target, bar, point or cell. None if the whole panel is a button."""
    selection: Sequence[int] | None = None
    """The targets that a map's lasso or keys have selected. Empty clears the selection."""


def show_canvas(
    panels: Panel | Sequence[Panel],
    key: str,
    *,
    columns: int | Sequence[float] | None = None,
    tile_width: int = 0,
    height: float = 0,
    scroll_token: int = 0,
    on_pick: Callable[[Pick], object] | None = None,
    on_box: Callable[[Sequence[float]], object] | None = None,
) -> Pick | None:
    """Draw `panels` in a grid, and return the pick that triggered this rerun, if any.

    Parameters
    ----------
    key
        The component's Streamlit key.
    columns
        The number of equal columns, or their relative widths. The default is one row.
    tile_width
        If positive, the grid is a gallery, by default of as many tiles of this width as fit.
    height
        Each panel's height in pixels, or as a fraction of the window if below 1. With 0, the
        content determines it.
    scroll_token
        Whenever this increases, the page scrolls to the canvas.
    on_pick
        If given, bars and targets can be picked, and a scene without targets is one button.
    on_box
        Receives the left, top, right and bottom of a box that was drawn on a `BoxScene`.
    """
    panels = panels if isinstance(panels, Sequence) else [panels]
    columns = columns or (() if tile_width else len(panels))
    options = {
        "key": key,
        "columns": [1] * columns if isinstance(columns, int) else list(columns),
        "tile_width": tile_width,
        "height": height,
        "scroll_token": scroll_token,
        "pickable": on_pick is not None,
    }

    def handle_pick() -> None:
        if on_pick and (indices := st.session_state[key].get("pick")):
            on_pick(Pick(*indices))

    def handle_box() -> None:
        if on_box and (box := st.session_state[key].get("box")):
            on_box(box)

    result = _mount_board(
        key=key,
        data=pack_panels(panels, options),
        on_pick_change=handle_pick,
        on_box_change=handle_box,
    )
    return Pick(*indices) if (indices := result.get("pick")) else None


def show_live_slider(
    name: str,
    value: float,
    on_release: Callable[[float], object],
    *,
    low: float = 0.0,
    high: float = 1.0,
    step: float = 0.01,
    label: str = "",
    unit: str = "",
    marks: Mapping[float, str] = frozendict(),
    readouts: Sequence[str] = (),
    preview: Preview | None = None,
) -> float:
    """Show a slider that reports during a drag, and return its current value.

    Call it in a fragment, before the canvas that depends on it: a drag reruns only the fragment.

    Parameters
    ----------
    name
        The accessible name, and the default `label`.
    on_release
        Stores the final value, after which the whole page reruns.
    marks
        Labelled values under the track, each of which is a button.
    readouts
        For a slider over the integers from 0, the text of each value.
    preview
        If given, the browser fetches the panels during a drag, and no fragment is needed.
    """
    key = f"slider-{name}"

    def handle_release() -> None:
        on_release(min(max(float(st.session_state[key]["release"]), low), high))
        st.rerun()

    options = {
        "name": name,
        "label": label or name,
        "value": float(value),
        "low": low,
        "high": high,
        "step": step,
        "unit": unit,
        "readouts": list(readouts),
        "marks": list(marks.items()),
        "preview": preview and {"canvas_key": preview.canvas_key, "url": preview.register_url()},
    }
    # Sent as bytes, because Streamlit would import pandas to test whether a dict holds a table.
    result = _mount_slider(
        key=key,
        data=json.dumps(options).encode(),
        on_move_change=lambda: None,
        on_release_change=handle_release,
    )
    dragged_value = result.get("move") if result.get("release") is None else None
    return value if dragged_value is None else min(max(dragged_value, low), high)
