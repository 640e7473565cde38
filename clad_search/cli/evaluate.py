"""`evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from clad_search import EvaluationReport, UsageError, report_json, section_table
from clad_search.cli import feed
from clad_search.cli.options import DEFAULT_INDEX, IndexOption, JsonOption, open_index
from clad_search.cli.terminal import say, show, show_json, show_table
from clad_search.util.output import writing


def evaluate(
    logs: Annotated[
        list[str] | None,
        feed.logs_argument("Click logs to score against, which are not stored."),
    ] = None,
    index: IndexOption = DEFAULT_INDEX,
    labels: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Score against this metadata key, or `folder`."),
    ] = None,
    qrels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score against TREC judgements.")
    ] = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The words of the queries in --qrels.")
    ] = None,
    sample: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="The most sources to score in a section; 0 for all."),
    ] = 2000,
    runs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a TREC run file for each ranking.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML page of plots and examples.")
    ] = None,
    judged: feed.JudgedOption = None,
    format: feed.FormatOption = None,
    base_url: feed.BaseUrlOption = None,
    source_field: feed.SourceFieldOption = None,
    date_order: feed.DateOrderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare the untrained, trained and popularity rankings.

    They are scored against logs, labels or judgements, by default against the stored clicks.
    """
    from clad_search import html_page, run_lines

    inputs = [Path(path).resolve() for path in (*(logs or ()), qrels, queries) if path]
    if report and report.resolve() in inputs:
        raise UsageError(f"--report would overwrite {report}, which is being read. Name another.")
    if runs and runs.exists() and not runs.is_dir():
        raise UsageError(f"--runs takes a folder, and {runs} is a file.")
    if str(report) == "-" and as_json:
        raise UsageError("--json and `--report -` would both print. Name a file for the report.")
    found = open_index(index).evaluate(
        *logs or (),
        labels=labels,
        qrels=qrels,
        queries=queries,
        sample=sample,
        judged=judged,
        format=format,
        base_url=base_url,
        source_field=source_field,
        date_order=date_order,
    )
    for line in found.logs.summary() if found.logs else ():
        say(line)
    if as_json:
        show_json(report_json(found))
    elif str(report) != "-":
        _show_report(found)
    for warning in found.warnings:
        say(f"Warning: {warning}")
    if runs:
        for name, lists in found.runs.items():
            with writing(runs / f"{name}.run") as file:
                file.writelines(run_lines(name, lists))
        say(f"Wrote {', '.join(f'{name}.run' for name in found.runs)} to {runs}.")
    if report:
        with writing(report) as file:
            file.write(html_page(found))
        say(f"Wrote the report to {report}.")


def _show_report(report: EvaluationReport) -> None:
    for section in report.sections:
        show(f"{section.name} ({section.sources:,})")
        rows = section_table(section)
        show_table(rows, numeric=range(1, len(rows[0])))
        show()
    if report.sections:
        show("Brackets are 95% intervals, and gains are over the untrained ranking.")
    for note in report.notes:
        show(note)
