"""`export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from clad_search.cli import options as shared
from clad_search.cli.terminal import counted, say


class Format(StrEnum):
    jsonl = "jsonl"
    json = "json"
    csv = "csv"


@shared.with_search_options
def export(
    options: dict[str, Any],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="The file to write; - is standard output, and .gz compresses.",
        ),
    ],
    format: Annotated[
        Format | None,
        typer.Option(
            metavar="|".join(Format),
            help="A line for each list (the default); one object keyed by id, for a site "
            "generator; or a row for each result, for a spreadsheet.",
        ),
    ] = None,
    k: shared.KOption = 10,
    index: shared.IndexOption = shared.DEFAULT_INDEX,
    jobs: shared.JobsOption = None,
    scheduler: shared.SchedulerOption = None,
) -> None:
    """Write every document's related list."""
    lists = shared.open_index(index).export(k, jobs=jobs, scheduler=scheduler, **options)
    written = lists.write(out, format.value if format else "jsonl")
    say(f"Wrote {counted(written, 'list')}.")
    if format is None and (named := out.suffix.lower()[1:]) in ("json", "csv"):
        say(f"The file holds JSON Lines. For {named.upper()}, add --format {named}.")
