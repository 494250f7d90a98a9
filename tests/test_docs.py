"""The manual's examples run, and its tables and links match the product."""

import re
import runpy
import shlex

import pytest

from tests.support.plugins import remove_plugins  # noqa: F401
from vizbow.recipe.overrides import SETTING_NAMES
from vizbow.recipe.presets import load_presets
from vizbow.runtime.paths import TOP_LEVEL

PAGES = [TOP_LEVEL / "README.md", *sorted((TOP_LEVEL / "docs").glob("*.md"))]
# A command with one of these arguments needs a browser or a download.
SKIPPED_ARGUMENTS = {"app", "weights", "dinov2", "reproduce", "flowers17", "scene15", "caltech5"}


def list_code_blocks(page, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, vizbow, photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    # A program whose first line is a file name is a file that the commands use.
    for program in list_code_blocks(page, "python"):
        if file_name := re.match(r"# (\w+\.py)\n", program):
            (photos.parent / file_name[1]).write_text(program, "utf-8")
    for line in "".join(list_code_blocks(page, "sh")).splitlines():
        command, *arguments = shlex.split(line, comments=True) or [""]
        if command == "python" and (photos.parent / arguments[0]).is_file():
            runpy.run_path(arguments[0])
        if command == "vizbow" and arguments and SKIPPED_ARGUMENTS.isdisjoint(arguments):
            result = vizbow(*arguments)
            assert result.exit_code == 0, (line, result.stderr)
    for program in list_code_blocks(page, "python"):
        exec(program, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            heading = rf"^#+ {anchor.replace('-', ',?[ -]')}$"
            assert re.search(heading, path.read_text("utf-8"), re.IGNORECASE | re.MULTILINE), anchor


def test_every_preset_and_setting_is_documented():
    text = (TOP_LEVEL / "docs" / "recipes.md").read_text("utf-8")
    assert {*load_presets(), *SETTING_NAMES} <= set(re.findall(r"`([\w-]+)`", text))
