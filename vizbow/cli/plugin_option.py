"""`--plugin`, which every command accepts before or after its name."""

from collections.abc import Sequence
from pathlib import Path

import click

lazy from vizbow.plugins import loading


def create_plugin_option() -> click.Option:
    """Return the option. It is eager, so the plugins exist before other options are parsed."""
    return click.Option(
        ["--plugin"],
        type=click.Path(path_type=Path, dir_okay=False, exists=True),
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=_load_plugins,
        metavar="FILE.py",
        help="Run this file, which registers your own extractors or coders.",
    )


def add_plugin_option(command: click.Command) -> None:
    """Add the option to `command` and to its subcommands."""
    command.params.append(create_plugin_option())
    for subcommand in getattr(command, "commands", {}).values():
        add_plugin_option(subcommand)


def _load_plugins(context: click.Context, _: click.Parameter, paths: Sequence[Path]) -> None:
    loading.refresh_plugins()
    if paths:
        context.find_root().call_on_close(loading.unload_plugin_files)
        loading.load_plugin_files(paths)
