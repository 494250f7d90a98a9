"""Server start-up: the address message and the browser, without contacting any other host."""

import http.client
import socket
import time
import webbrowser
from contextlib import closing, suppress
from ipaddress import ip_address
from pathlib import Path

import click
import psutil
import streamlit as st
from streamlit import net_util

_STARTUP_TIMEOUT_SECONDS = 120
_WILDCARD_ADDRESSES = ("0.0.0.0", "::")
# Python falls back to these without a display, and they would take over the server's terminal.
_CONSOLE_BROWSERS = ("www-browser", "links", "elinks", "lynx", "w3m")


def disable_ip_lookups() -> None:
    """Replace Streamlit's IP lookups, which address outside hosts, by local ones.

    Its origin check calls them for every cross-origin WebSocket, and no option prevents that.
    """
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=_find_network_address)


def announce_server() -> None:
    """Wait until the server answers, print its address, and open a browser unless headless."""
    address, port = st.get_option("server.address") or "0.0.0.0", st.get_option("server.port")
    host = "localhost" if address in _WILDCARD_ADDRESSES else address
    if not _wait_for_server(host, port):
        return
    url = _format_url(host, port)
    lines = [f"VizBoW is running at {url}"]
    if address in _WILDCARD_ADDRESSES and (network_address := _find_network_address()):
        lines.append(f"Others on your network can open {_format_url(network_address, port)}")
    click.echo("\n".join([*lines, "Press Ctrl+C to stop it."]))
    if not st.get_option("server.headless") and not _is_console_browser():
        webbrowser.open(url)


def _wait_for_server(host: str, port: int) -> bool:
    deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        # Unlike urllib, http.client ignores proxy settings.
        connection = http.client.HTTPConnection(host, port, timeout=_STARTUP_TIMEOUT_SECONDS)
        with suppress(OSError, http.client.HTTPException), closing(connection):
            if st.get_option("server.sslCertFile"):
                connection.connect()
            else:
                connection.request("GET", "/_stcore/health")
                connection.getresponse()
            return True
        time.sleep(0.05)
    return False


def _format_url(host: str, port: int) -> str:
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return f"{scheme}://{authority}/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def _find_network_address() -> str | None:
    """Return the IPv4 address of the first active interface that other machines can reach."""
    with suppress(OSError):
        active = {name for name, status in psutil.net_if_stats().items() if status.isup}
        for name, entries in psutil.net_if_addrs().items():
            for entry in entries:
                if name in active and entry.family == socket.AF_INET:
                    address = ip_address(entry.address)
                    if not (address.is_loopback or address.is_link_local):
                        return str(address)
    return None


def _is_console_browser() -> bool:
    try:
        return Path(webbrowser.get().name).name in _CONSOLE_BROWSERS
    except webbrowser.Error:
        return False
