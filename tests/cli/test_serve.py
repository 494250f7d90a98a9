"""`vizbow app` in a process whose browser is a mock, and which can reach only loopback."""

import http.client
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from vizbow.ui.canvas.component import _create_loader_script

PROGRAM = """
import sys, urllib.request, webbrowser

def block_other_hosts(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in ("127.0.0.1", "::1", "localhost"):
            print("blocked", host, flush=True)
            raise OSError("blocked")

def open_browser(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    print("browser", url, opener.open(url, timeout=60).status, flush=True)

sys.addaudithook(block_other_hosts)
webbrowser.open = open_browser
from vizbow.cli.main import vizbow
vizbow()
"""


@contextmanager
def run_server(directory, *options):
    """Yield the port, and a function that waits for a text and returns all output so far."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-u", "-c", PROGRAM, "app", f"--port={port}", *options]
    log_path = directory / "log"

    def wait_for_output(text):
        deadline = time.monotonic() + 120
        while text not in (output := log_path.read_text()):
            assert server.poll() is None and time.monotonic() < deadline, output
            time.sleep(0.05)
        return output

    with log_path.open("w") as log:
        variables = os.environ | {"BROWSER": "mock"}
        server = subprocess.Popen(command, cwd=directory, env=variables, stdout=log, stderr=log)
        try:
            yield port, wait_for_output
        finally:
            server.kill()
            server.wait(60)


def send_request(port, path, headers=frozendict()):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("GET", path, headers=dict(headers))
        return connection.getresponse()


def test_app_prints_its_address_opens_a_browser_and_serves_versioned_scripts(tmp_path):
    with run_server(tmp_path) as (port, wait_for_output):
        url = f"http://127.0.0.1:{port}"
        assert wait_for_output(" 200\n").splitlines() == [
            f"VizBoW is running at {url}",
            "Press Ctrl+C to stop it.",
            f"browser {url} 200",
        ]
        script_url = _create_loader_script("board").split('"')[1]
        assert len(script_url.split("/")[1]) == 12
        response = send_request(port, f"/{script_url}")
        assert (response.status, response.getheader("Cache-Control")) == (200, "no-cache")


def test_classroom_contacts_no_other_host_and_opens_no_browser(tmp_path):
    with run_server(tmp_path, "--public-name=class.example", "--no-browser") as (
        port,
        wait_for_output,
    ):
        wait_for_output("Ctrl+C")
        handshake = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "A" * 22 + "==",
            "Origin": "http://other.example",
        }
        assert send_request(port, "/_stcore/stream", handshake).status == 403
        output = wait_for_output("Ctrl+C")
        assert "blocked" not in output and "\nbrowser" not in output
