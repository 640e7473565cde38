"""`triplets`."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from clad_search import Triplet
from clad_search.cli import feed
from clad_search.cli.options import DEFAULT_INDEX, IndexOption, open_index
from clad_search.cli.terminal import counted, plain, say
from clad_search.cli.train import HalfLifeOption
from clad_search.util.output import spreadsheet_text, writing


def triplets(
    logs: Annotated[
        list[str] | None,
        feed.logs_argument("Logs to read; by default the stored clicks."),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The CSV file to write; - is standard output.")
    ] = Path("-"),
    index: IndexOption = DEFAULT_INDEX,
    half_life: HalfLifeOption = 180,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="The seed of the random choices.")
    ] = 0,
    judged: feed.JudgedOption = None,
    format: feed.FormatOption = None,
    base_url: feed.BaseUrlOption = None,
    source_field: feed.SourceFieldOption = None,
    date_order: feed.DateOrderOption = None,
) -> None:
    """Write the weighted triplets that clicks yield.

    The index is not changed.
    """
    found = open_index(index).triplets(
        *logs or (),
        half_life=half_life,
        seed=seed,
        judged=judged,
        format=format,
        base_url=base_url,
        source_field=source_field,
        date_order=date_order,
    )
    written = 0
    with writing(out) as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(Triplet._fields)
        for source, closer, farther, weight, query in found:
            ids = [_as_text(id, file.isatty()) for id in (source, closer, farther)]
            table.writerow([*ids, f"{weight:.6g}", _as_text(query, True)])
            written += 1
    say(f"Wrote {counted(written, 'triplet')}.")


def _as_text(cell: str, for_people: bool) -> str:
    return spreadsheet_text(plain(cell) if for_people else cell)
