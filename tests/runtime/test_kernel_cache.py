"""Compiled kernels are reused exactly as long as the code that they reach is unchanged."""

import json
import os
import re
import shutil
import subprocess
import sys

import numba
import pytest

from vizbow.runtime import kernel_cache
from vizbow.runtime.paths import TOP_LEVEL

SOURCES = frozendict(
    __init__="",
    constants="FACTOR = 2\nOFFSET = 10\n",
    unrelated="TITLE = 'a'\n",
    shapes="from collections import namedtuple\nPair = namedtuple('Pair', 'left right')\n",
    leaf="from vizbow.runtime.jit import kernel\nfrom .constants import FACTOR\n"
    "@kernel\ndef scale(x):\n    return x * FACTOR\n",
    middle="from vizbow.runtime.jit import nonallocating_kernel\nfrom . import constants, leaf\n"
    "@nonallocating_kernel\ndef shift(x):\n    return leaf.scale(x) + constants.OFFSET\n",
    top="from vizbow.runtime.jit import kernel\nfrom .middle import shift\n"
    "from .unrelated import TITLE\n"
    "@kernel\ndef compute(pair):\n    return shift(pair.left)\n",
)
PROGRAM = """
from example.shapes import Pair
from example.top import compute
{before_call}
print([compute(Pair(left=1, right=5)), len(compute.stats.cache_hits)])
"""


@pytest.fixture
def checkout(tmp_path):
    package = tmp_path / "checkout" / "example"
    package.mkdir(parents=True)
    for name, source in SOURCES.items():
        (package / f"{name}.py").write_text(source)
    return package.parent


def run_kernel(checkout, before_call="", **variables):
    """Return the kernel's result in a new process, and its number of cache hits."""
    variables = {"NUMBA_CACHE_DIR": str(checkout.parent / "cache")} | variables
    command = [sys.executable, "-B", "-c", PROGRAM.format(before_call=before_call)]
    output = subprocess.check_output(command, cwd=checkout, env=os.environ | variables, timeout=120)
    return json.loads(output)


def edit_module(checkout, name, old, new):
    path = checkout / "example" / f"{name}.py"
    status = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_kernel_is_recompiled_only_when_a_dependency_changes(checkout):
    assert run_kernel(checkout) == [12, 0]
    checkout = shutil.copytree(checkout, checkout.with_name("copy"), copy_function=shutil.copy)
    edit_module(checkout, "unrelated", "'a'", "'b'")
    assert run_kernel(checkout, VIZBOW_HOME=str(checkout / "home")) == [12, 1]
    for name, old, new, expected in [
        ("constants", "FACTOR = 2", "FACTOR = 3", 13),
        ("constants", "OFFSET = 10", "OFFSET = 20", 23),
        ("leaf", "x * FACTOR", "x - FACTOR", 18),
        ("shapes", "left right", "right left", 18),
    ]:
        edit_module(checkout, name, old, new)
        assert run_kernel(checkout) == [expected, 0]
    assert run_kernel(checkout, "import numba; numba.__version__ += '.1'") == [18, 0]


def test_process_that_outlives_an_upgrade_stores_no_stale_code(checkout):
    upgraded = SOURCES["leaf"].replace("x * FACTOR", "x - FACTOR")
    assert run_kernel(checkout, f"open('example/leaf.py', 'w').write({upgraded!r})") == [12, 0]
    assert run_kernel(checkout) == [9, 0]


def test_corrupt_machine_code_is_recompiled(checkout):
    run_kernel(checkout)
    for path in (checkout.parent / "cache").rglob("*.bin"):
        content = bytearray(path.read_bytes())
        content[len(content) // 3] ^= 1
        path.write_bytes(content)
    assert run_kernel(checkout) == [12, 0]


def test_kernel_compiles_in_memory_without_a_writable_directory(checkout):
    unwritable = str(checkout / "example" / "top.py" / "home")
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "VIZBOW_HOME"), unwritable)
    assert run_kernel(checkout, NUMBA_CACHE_DIR="", **variables) == [12, 0]


def test_oldest_entries_are_evicted(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernel_cache, "_MAX_BYTES", 500_000)
    (tmp_path / "vizbow").mkdir()
    for mtime, name in enumerate(("old", "recent")):
        (tmp_path / "vizbow" / name).write_bytes(bytes(300_000))
        os.utime(tmp_path / "vizbow" / name, (mtime, mtime))
    increment = numba.njit(lambda x: x + 1)
    kernel_cache.enable_disk_cache(increment)
    assert increment(1) == 2
    names = {path.suffix or path.name for path in (tmp_path / "vizbow").iterdir()}
    assert names == {"recent", ".bin"}


def test_only_the_jit_module_applies_numba_decorators():
    pattern = re.compile(r"\b(n?jit|(gu)?vectorize|cfunc|stencil|jitclass)\(|@(numba\.|n?jit\b)")
    paths = (TOP_LEVEL / "vizbow").rglob("*.py")
    assert [path.name for path in paths if pattern.search(path.read_text())] == ["jit.py"]
