"""`vizbow audit`."""

import json
from pathlib import Path
from typing import Any

import click

from vizbow.cli.options import open_experiment
from vizbow.cli.output import show_progress
from vizbow.data.archives import is_archive
from vizbow.data.class_selection import split_source
from vizbow.data.collection import Collection, Item, get_classes
from vizbow.inspection.audit import (
    AUDIT_PRESET,
    AuditReport,
    audit_images,
    create_report,
    estimate_audit_cost,
)
from vizbow.jobs.policy import check_memory


def print_audit(
    as_json: bool, preset: str | None, recipe_file: Path | None, **options: Any
) -> None:
    """Audit all images of the options' data, and print the findings as text or JSON."""
    preset = preset or (None if recipe_file else AUDIT_PRESET)
    experiment = open_experiment(preset=preset, recipe_file=recipe_file, hold_out=False, **options)
    check_memory(estimate_audit_cost(experiment))
    with show_progress():
        report = create_report(audit_images(experiment), experiment.collection)
    click.echo(
        json.dumps(_summarize_report(report, experiment.collection))
        if as_json
        else _format_report(report)
    )


def _summarize_report(report: AuditReport, collection: Collection) -> dict[str, Any]:
    # An archive's files are unpacked to a cache, where their paths mean nothing to the user.
    source = Path(split_source(collection.source)[0])
    uses_names = is_archive(source) and source.is_file()

    def get_path(item: Item) -> str:
        return item.name if uses_names else str(item.path)

    def format_label(classes: list[str]) -> str | list[str]:
        return classes if collection.multi_label else classes[0]

    return {
        "near_duplicates": [list(map(get_path, group)) for group in report.near_duplicates],
        "label_issues": [
            {
                "path": get_path(item),
                "name": item.name,
                "label": format_label(get_classes(item)),
                "suggested_label": format_label(list(suggested_classes)),
                "margin": round(margin, 4),
                "doubtful": margin < 0,
            }
            for item, suggested_classes, margin in report.label_ranking
        ],
        "blank_images": list(map(get_path, report.blank_items)),
        "outliers": list(map(get_path, report.outliers)),
        "notes": [*collection.notes, *report.notes],
    }


def _format_report(report: AuditReport) -> str:
    sections = {
        "Groups of near-duplicates": [
            " = ".join(item.name for item in group) for group in report.near_duplicates
        ],
        "Doubtful labels": [
            f"{margin:+.2f}  {item.name}: {', '.join(get_classes(item)) or 'no class'}, "
            f"but looks like {', '.join(suggested_classes) or 'no class'}"
            for item, suggested_classes, margin in report.doubtful_labels
        ],
        "Blank images": [item.name for item in report.blank_items],
        "Images unlike all others": [item.name for item in report.outliers],
        "Notes": report.notes,
    }
    return "\n".join(
        "\n  ".join([f"{title}: {len(lines):,}", *lines]) for title, lines in sections.items()
    )
