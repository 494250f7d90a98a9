"""The workspace that a request belongs to."""

import os
import secrets
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vizbow.runtime.paths import LOOPBACK
from vizbow.storage.workspace import Workspace

_COOKIE = "vizbow-visitor"
_COOKIE_MAX_AGE_SECONDS = 180 * 24 * 3600
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip")


def get_workspace() -> Workspace:
    """Return the owner's workspace, or this browser's if the app serves other people."""
    if not _is_shared_server():
        return Workspace.for_owner()
    # A browser that refuses cookies keeps its workspace only until it reloads.
    session_token = st.session_state.setdefault("visitor", secrets.token_urlsafe())
    return Workspace.for_visitor(st.context.cookies.get(_COOKIE) or session_token)


def _is_shared_server() -> bool:
    # A proxy that adds no header still passes on the address at which the browser opened the page.
    origin_host = urlsplit(st.context.headers.get("Origin", "//localhost")).hostname
    return (
        origin_host not in LOOPBACK
        or st.get_option("server.address") not in LOOPBACK
        or bool(os.environ.get("VIZBOW_CLASSROOM"))
        or any(header in st.context.headers for header in _PROXY_HEADERS)
    )


class VisitorCookie:
    """Middleware that sets a random token in each browser, with the first page that it loads."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append(
                    "Set-Cookie",
                    f"{_COOKIE}={secrets.token_urlsafe()}; Max-Age={_COOKIE_MAX_AGE_SECONDS}; "
                    "Path=/; HttpOnly; SameSite=Lax",
                )
            await send(message)

        request = HTTPConnection(scope) if scope["type"] == "http" else None
        needs_cookie = (
            request is not None
            and "text/html" in request.headers.get("accept", "")
            and _COOKIE not in request.cookies
        )
        await self.app(scope, receive, send_with_cookie if needs_cookie else send)
