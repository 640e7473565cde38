"""`feed`."""

import os
import sys
from typing import Annotated, Any

import typer

from clad_search.cli.options import DEFAULT_INDEX, IndexOption, JsonOption, open_index
from clad_search.cli.terminal import show, show_json

FormatOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The logs' format, such as pairs, triplets, impressions, access or ubi; "
        "by default detected.",
    ),
]
BaseUrlOption = Annotated[
    list[str] | None,
    typer.Option(metavar="URL", help="Where the documents are served, for logs that hold URLs."),
]
SourceFieldOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The column or field that names the page being read."),
]
DateOrderOption = Annotated[
    str | None, typer.Option(metavar="dmy|mdy", help="How to read a date such as 01/02/2024.")
]
AsNewOption = Annotated[
    bool, typer.Option("--as-new", help="Count the logs even if they were fed before.")
]
JudgedOption = Annotated[
    bool | None,
    typer.Option(
        "--judged/--traffic",
        help="The pairs are people's word that two documents belong together, or else, as by "
        "default, readers' steps through a site.",
    ),
]


def logs_argument(help: str, metavar: str = "[LOG]...") -> Any:
    """Declare a command's click logs."""
    return typer.Argument(metavar=metavar, help=help, callback=_expand_on_windows)


def _expand_on_windows(logs: list[str] | None) -> list[str] | None:
    """Expand `*.log`, which the shells of Windows leave to the program."""
    if sys.platform == "win32" and logs:
        from glob import glob

        patterns = map(os.path.expanduser, logs)
        return [path for each in patterns for path in sorted(glob(each, recursive=True)) or [each]]  # noqa: PTH207
    return logs


def feed(
    logs: Annotated[list[str], logs_argument("Click logs; - reads standard input.", "LOG...")],
    index: IndexOption = DEFAULT_INDEX,
    judged: JudgedOption = None,
    format: FormatOption = None,
    base_url: BaseUrlOption = None,
    source_field: SourceFieldOption = None,
    date_order: DateOrderOption = None,
    as_new: AsNewOption = False,
    as_json: JsonOption = False,
) -> None:
    """Add click logs to the index's store, counting nothing twice."""
    report = open_index(index).feed(
        *logs,
        judged=judged,
        format=format,
        base_url=base_url,
        source_field=source_field,
        date_order=date_order,
        as_new=as_new,
    )
    if as_json:
        show_json({"used": report.used, "already_fed": report.already_fed, "logs": report.logs})
    else:
        for line in report.summary():
            show(line)
