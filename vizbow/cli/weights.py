"""`vizbow weights`."""

import click

from vizbow.cli.output import print_message, show_progress
from vizbow.errors import InputError
from vizbow.features.backbones import weights
from vizbow.features.backbones.download import download_weights


def print_weights(backbone: str | None, revision: str | None) -> None:
    """Download `backbone` and print its revision. Without one, print every downloaded backbone."""
    if backbone is not None:
        with show_progress():
            download_weights(backbone, revision or "main")
    elif revision is not None:
        raise InputError("--revision needs a BACKBONE.")
    names = [backbone] if backbone else weights.list_downloaded_backbones()
    for name in names:
        found = weights.find_weights(name)
        click.echo(f"{name}  {found.revision}  {found.byte_count / 1e6:.0f} MB")
    if names:
        print_message(f"The weights are in {weights.get_download_directory()}")
    else:
        print_message(f"No weights are here yet. Try: vizbow weights {weights.DEFAULT_BACKBONE}")
