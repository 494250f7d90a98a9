"""The `vizbow` command."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from vizbow.cli.plugin_option import add_plugin_option, create_plugin_option
from vizbow.errors import OUT_OF_MEMORY, InputError
from vizbow.runtime.process import configure_process
lazy from vizbow.cli import (
    audit,
    cache,
    detect,
    evaluate,
    models,
    plot,
    rank,
    reproduce,
    search,
    serve,
    sweep,
    weights,
)
lazy from vizbow.data import class_selection

_FILE = click.Path(path_type=Path, dir_okay=False)
_EXISTING_FILE = click.Path(path_type=Path, dir_okay=False, exists=True)
_MODEL_ARGUMENT = click.argument("model_path", type=_EXISTING_FILE, metavar="MODEL")
_IMAGES_ARGUMENT = click.argument("image_paths", nargs=-1, required=True, metavar="IMAGE...")
_JSON_OPTION = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
_TRAIN_PER_CLASS_OPTION = click.option(
    "--train-per-class", type=click.IntRange(1), metavar="N", help="Train on N images a class."
)


def _store_classes(context: click.Context, _: click.Parameter, text: str | None) -> None:
    context.meta["classes"] = text


def _narrow_source(context: click.Context, _: click.Parameter, source: str) -> str:
    if (text := context.meta.get("classes")) is None:
        return source
    base, selected = class_selection.split_source(source)
    if selected or not (classes := class_selection.parse_class_list(text)):
        raise InputError("Name at least one class, either with --classes or after :: in DATA.")
    return class_selection.join_source(base, classes)


def _add_setup_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the DATA argument, and the options that define a `Setup`."""
    decorators = [
        click.argument("data", callback=_narrow_source),
        click.option(
            "--classes",
            metavar="NAME,...",
            is_eager=True,
            expose_value=False,
            callback=_store_classes,
            help="Use only these classes. DATA::NAME,... means the same in every command.",
        ),
        click.option("--preset", metavar="NAME", help="A named recipe. The default is scc."),
        click.option("--recipe", "recipe_file", type=_EXISTING_FILE, help="A recipe file."),
        click.option(
            "--set",
            "assignments",
            multiple=True,
            metavar="KEY=VALUE",
            help="Change a setting, such as words=4000 or levels=1,2.",
        ),
        click.option("--vocabulary-from", metavar="DATA", help="Learn the words on other images."),
        click.option(
            "--split",
            type=click.IntRange(1),
            default=1,
            metavar="N",
            help="Which split to use, of data that brings several.",
        ),
        click.option(
            "--seed",
            type=click.IntRange(0, 2**32 - 1),
            default=0,
            metavar="S",
            help="Decides the split, the words and the teaching sets.",
        ),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


class _ErrorHandlingGroup(click.Group):
    """Reports invalid input and resource errors with one message and exit status 2."""

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        add_plugin_option(cmd)
        super().add_command(cmd, name)

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        return self._report_errors(partial(super().make_context, *arguments, **options))

    def invoke(self, context: click.Context) -> Any:
        return self._report_errors(partial(super().invoke, context))

    def _report_errors[Result](self, execute: Callable[[], Result]) -> Result:
        try:
            return execute()
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
        except BrokenPipeError:
            raise  # Click exits quietly.
        except OSError as error:
            click.echo(f"Error: {error}", err=True)
        except MemoryError:
            click.echo(f"Error: {OUT_OF_MEMORY}", err=True)
        sys.exit(2)


@click.group(
    cls=_ErrorHandlingGroup,
    params=[create_plugin_option()],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="vizbow")
@click.pass_context
def vizbow(context: click.Context) -> None:
    """See and change every step of bag-of-visual-words image recognition.

    With no command, open the app.

    DATA is `samples`, a teaching set (position, angle, colour, arrangement, triples, objects), a
    directory or archive with class directories or a label table, a label table (CSV, Excel or
    JSON), or Flowers-17 or VOC as distributed.
    """
    configure_process()
    if context.invoked_subcommand is None:
        context.invoke(app_command)


@vizbow.command("app")
@click.option(
    "--port", type=click.IntRange(1, 65535), help="The default is 8501, or the next free."
)
@click.option("--host", default="127.0.0.1", help="Listen here. 0.0.0.0 serves a classroom.")
@click.option(
    "--public-name",
    "public_names",
    multiple=True,
    metavar="NAME",
    help="The host name that visitors use, as behind a proxy.",
)
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
def app_command(**options: Any) -> None:
    """Open the app."""
    serve.serve_app(**options)


@vizbow.command("evaluate")
@_add_setup_options
@_TRAIN_PER_CLASS_OPTION
@click.option("--train-on-validation", is_flag=True, help="Train on the validation images too.")
@_JSON_OPTION
def evaluate_command(**options: Any) -> None:
    """Train on one part of DATA, test on another, and keep the run."""
    evaluate.print_evaluation(**options)


@vizbow.command("sweep")
@_add_setup_options
@click.option(
    "--vary",
    multiple=True,
    required=True,
    metavar="KEY=V1,V2,...",
    help="A setting and its values. Give it once or twice.",
)
@_TRAIN_PER_CLASS_OPTION
def sweep_command(**options: Any) -> None:
    """Score settings on validation images, and print a CSV table."""
    sweep.print_sweep(**options)


@vizbow.command("audit")
@_add_setup_options
@_JSON_OPTION
def audit_command(**options: Any) -> None:
    """Find near-duplicates, doubtful labels, and blank or unusual images.

    Here the default preset is `audit`.
    """
    audit.print_audit(**options)


@vizbow.command("train")
@_add_setup_options
@click.option(
    "--out", "output_path", type=_FILE, required=True, metavar="MODEL", help="The file to write."
)
def train_command(**options: Any) -> None:
    """Fit a model to DATA and save it."""
    models.train_model(**options)


@vizbow.command("predict")
@_MODEL_ARGUMENT
@_IMAGES_ARGUMENT
@_JSON_OPTION
def predict_command(**options: Any) -> None:
    """Name the class of each image."""
    sys.exit(models.predict_images(**options))


@vizbow.command("detect")
@click.argument("model_source", metavar="MODEL")
@_IMAGES_ARGUMENT
@_JSON_OPTION
@click.option(
    "--draw",
    "output_directory",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIRECTORY",
    help="Write a copy of each image there, with its objects outlined.",
)
def detect_command(**options: Any) -> None:
    """Find the position, angle and scale of the objects in each image.

    MODEL is a file from `vizbow train --preset objects`, or `caltech`, the built-in model of
    faces, motorbikes, cars and pianos.
    """
    sys.exit(detect.detect_images(**options))


@vizbow.command("encode")
@_MODEL_ARGUMENT
@_IMAGES_ARGUMENT
@click.option(
    "--out", "output_path", type=_FILE, required=True, metavar="FILE.npz", help="The file to write."
)
def encode_command(**options: Any) -> None:
    """Write each image's histogram to a NumPy archive."""
    sys.exit(models.encode_images(**options))


@vizbow.command("index")
@click.argument("data")
@click.option(
    "--out", "output_path", type=_FILE, required=True, metavar="INDEX", help="The file to write."
)
def index_command(**options: Any) -> None:
    """Index DATA for search, or add it to an existing INDEX."""
    search.index_images(**options)


@vizbow.command("search")
@click.argument("index_path", type=_EXISTING_FILE, metavar="INDEX")
@_IMAGES_ARGUMENT
@click.option("--box", metavar="LEFT,TOP,RIGHT,BOTTOM", help="Search for this region, in pixels.")
@click.option("--top", type=click.IntRange(1), default=10, metavar="N", help="The default is 10.")
@_JSON_OPTION
def search_command(**options: Any) -> None:
    """Rank the indexed images for each image."""
    sys.exit(search.search_images(**options))


@vizbow.command("plot")
@click.argument(
    "kind",
    type=click.Choice(
        ["trace", "keypoints", "words", "cells", "histogram", "detections", "confusion", "search"]
    ),
    metavar="KIND",
)
@click.argument("model_source", metavar="MODEL")
@click.argument("image_source", metavar="IMAGE")
@click.option(
    "--out", "output_path", type=_FILE, required=True, help="A .pdf, .svg or .png file to write."
)
@click.option("--channel", type=click.IntRange(0), metavar="N", help="The channel, from 0.")
@click.option("--box", metavar="LEFT,TOP,RIGHT,BOTTOM", help="The region, for `search`.")
def plot_command(**options: Any) -> None:
    """Write a figure of what a model does with an image.

    KIND is keypoints, words, cells, histogram, trace (all of those) or detections; confusion, with
    DATA in place of IMAGE; or search, with an INDEX in place of MODEL.
    """
    plot.write_plot(**options)


@vizbow.command("reproduce")
@click.argument("study", type=click.Choice(["flowers", "voc", "scenes", "constellations"]))
@click.argument("data")
@click.option("--vocabulary-from", metavar="DATA", help="Neutral images, for `constellations`.")
@click.option("--splits", type=click.IntRange(1, 20), metavar="N", help="Average N splits.")
@click.option("--only", metavar="TEXT", help="Run only the tables or rows whose name has TEXT.")
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change every recipe."
)
@_JSON_OPTION
def reproduce_command(**options: Any) -> None:
    """Rebuild a paper's tables, with its figures beside ours.

    flowers is tables 3 and 4 of the coordinate coding paper, and voc its table 1 or 2. scenes makes
    the VOC comparisons on any other data. constellations is figures 4 and 5 of that paper. After
    an interruption, the same command carries on.
    """
    reproduce.print_study(**options)


@vizbow.command("rank")
@click.argument("data")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[FILE]...")
@click.option(
    "--template", "template_path", type=_FILE, metavar="FILE.csv", help="List the test images."
)
@click.option("--stored", "includes_stored", is_flag=True, help="Rank the stored runs too.")
@click.option("--split", type=click.IntRange(1), default=1, metavar="N", help="As for evaluate.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="S", help="As for evaluate."
)
@_TRAIN_PER_CLASS_OPTION
@click.option("--out", "output_path", type=_FILE, metavar="FILE.csv", help="Write the ranking.")
@_JSON_OPTION
def rank_command(**options: Any) -> None:
    """Score outside results on the test images of DATA, keep them as runs, and rank them.

    Each FILE is a table, .npy or .npz of predictions or scores, or a .npz of embeddings. Without
    a FILE, the stored runs on these test images are ranked.
    """
    sys.exit(rank.print_ranking(**options))


@vizbow.command("weights")
@click.argument("backbone", required=False)
@click.option("--revision", metavar="REVISION", help="A commit, branch or tag. By default, main.")
def weights_command(backbone: str | None, revision: str | None) -> None:
    """Download a pretrained BACKBONE from the Hugging Face hub, or list those that are here."""
    weights.print_weights(backbone, revision)


@vizbow.command("cache")
@click.option("--clear", is_flag=True, help="Empty it. Runs, models and uploads stay.")
def cache_command(clear: bool) -> None:
    """Show the size of the cache."""
    cache.print_cache_usage(clear)
