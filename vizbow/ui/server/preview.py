"""An HTTP route that renders the frames of a dragged slider.

Even a fragment's rerun makes the browser reconcile the whole page, which takes longer than the
computation. The α slider therefore requests each frame from the server directly.
"""

import math
import secrets
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from vizbow.plots.spec.scene import Panel
from vizbow.ui.canvas.payload import pack_panels

type Renderer = Callable[[float], Sequence[Panel]]

_ROUTE_PREFIX = "preview"
# Each renderer is referenced by its visitor's session, and is released with it.
_renderers: WeakValueDictionary[str, Renderer] = WeakValueDictionary()
# Bounds the memory of simultaneous requests, which would otherwise get a thread each.
_render_slots = threading.Semaphore(4)


class Preview(NamedTuple):
    """A renderer that redraws one canvas while a slider is dragged."""

    canvas_key: str
    render: Renderer
    """Called outside any script run, so it cannot use Streamlit or the view."""
    name: str = ""
    """Distinguishes the sliders that redraw one canvas."""

    def register_url(self) -> str:
        """Register `render`, and return a URL for it that only this visitor's browser knows."""
        key = f"preview-{self.canvas_key}-{self.name}"
        token, _ = st.session_state.get(key) or (secrets.token_urlsafe(), None)
        st.session_state[key] = token, self.render
        _renderers[token] = self.render
        return f"{_ROUTE_PREFIX}/{token}"


def _render_frame(request: Request) -> Response:
    render, value = _renderers.get(request.path_params["token"]), request.path_params["value"]
    if render is None or not math.isfinite(value):
        return Response(status_code=404)
    with _render_slots:
        payload = pack_panels(render(value), {})
    return Response(payload, headers={"Cache-Control": "no-store"})


ROUTE = Route(f"/{_ROUTE_PREFIX}/{{token}}/{{value:float}}", _render_frame)
