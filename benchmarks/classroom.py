"""Thirty visitors who explore the samples at a human pace, for a minute.

Thirty browsers would use more CPU than the server, so each client sends Streamlit's protocol
messages directly. A response is timed until the page's last element has arrived.
"""

import asyncio
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

from benchmarks.measure import Row, create_limit_row
from tests.support.browser import TIMEOUT_SECONDS, run_server
from vizbow.data.loader import open_collection

_VISITOR_COUNT, _DURATION_SECONDS = 30, 60
_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 2, 6
_PAGES = (
    "",
    "images",
    "keypoints",
    "words",
    "histograms",
    "constellations",
    "search",
    "predict",
    "lessons",
)


def run_benchmark(data_directory: Path) -> Iterator[Row]:
    """Yield the rows of the benchmark table. `data_directory` is unused."""
    with (
        tempfile.TemporaryDirectory() as home,
        run_server(Path(home), environment={"VIZBOW_CLASSROOM": "1"}) as address,
    ):
        latencies, errors, gigabytes = asyncio.run(_simulate_load(address.replace("http", "ws")))
    label = f"{_VISITOR_COUNT} visitors, {len(latencies)} requests: p95 response"
    yield create_limit_row(label, float(np.quantile(latencies, 0.95)), 1, "s")
    yield create_limit_row("The same: memory, jobs included", gigabytes, 3, "GB")
    messages = "; ".join(set(errors)) or "none"
    yield Row("The same: errors", str(len(errors)), "", messages, "none", not errors)


async def _simulate_load(url: str) -> tuple[list[float], list[str], float]:
    """Return the response times in seconds, the exceptions shown, and the peak memory in GB."""
    image_names = [item.name for item in open_collection("samples").items]
    latencies: list[float] = []
    errors: list[str] = []

    async def simulate_visitor(visitor_index: int) -> None:
        generator = random.Random(visitor_index)
        await asyncio.sleep(generator.uniform(0, _MAX_PAUSE_SECONDS))
        async with _connect_visitor(url, visitor_index) as socket:
            page, query = "", {"collection": "samples"}
            while time.monotonic() < deadline:
                start = time.monotonic()
                errors.extend(await _request_page(socket, page, query))
                latencies.append(time.monotonic() - start)
                await asyncio.sleep(generator.uniform(_MIN_PAUSE_SECONDS, _MAX_PAUSE_SECONDS))
                match generator.choice(["page", "page", "image", "image", "preset", "alpha"]):
                    case "page":
                        page = generator.choice(_PAGES)
                    case "image":
                        query["image"] = generator.choice(image_names)
                    case "preset":
                        query["preset"] = generator.choice(["bow", "scc", "spm"])
                    case "alpha":
                        page, query["recipe"] = "histograms", f"alpha={generator.random():.2f}"

    # Warm up each page, as a lecturer does before the class joins.
    async with _connect_visitor(url, _VISITOR_COUNT) as socket:
        for page in _PAGES:
            errors += await _request_page(socket, page, {"collection": "samples"})
    deadline, peak_bytes = time.monotonic() + _DURATION_SECONDS, 0
    visitors = asyncio.gather(*map(simulate_visitor, range(_VISITOR_COUNT)))
    while not visitors.done():
        processes = psutil.Process().children(recursive=True)
        peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in processes))
        await asyncio.sleep(0.5)
    await visitors
    return latencies, errors, peak_bytes / 1e9


def _connect_visitor(url: str, visitor_index: int) -> connect:
    return connect(
        f"{url}/_stcore/stream",
        subprotocols=[Subprotocol("streamlit")],
        additional_headers={"Cookie": f"vizbow-visitor=visitor-{visitor_index}"},
        max_size=None,
        proxy=None,
    )


async def _request_page(socket: ClientConnection, page: str, query: dict[str, str]) -> list[str]:
    """Request a script run, wait until it finishes, and return the exceptions that it shows."""
    request = BackMsg()
    request.rerun_script.page_name, request.rerun_script.query_string = page, urlencode(query)
    await socket.send(request.SerializeToString())
    errors = []
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while True:
            message = ForwardMsg.FromString(await socket.recv(decode=False))
            if message.delta.new_element.HasField("exception"):
                errors.append(f"/{page}: {message.delta.new_element.exception.message}")
            is_finished = message.HasField("script_finished")
            if is_finished and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                return errors
