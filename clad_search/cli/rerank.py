"""`rerank`."""

import io
import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from clad_search import CladError, DamagedIndexError
from clad_search.cli import options as shared
from clad_search.cli.terminal import counted
from clad_search.util.output import writing


def rerank(
    file: Annotated[
        Path, typer.Argument(metavar="[FILE]", help="JSON Lines of requests; - is standard input.")
    ] = Path("-"),
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="The JSON Lines file to write; - is standard output."),
    ] = Path("-"),
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, metavar="N", help="The results to keep; by default all."),
    ] = None,
    index: shared.IndexOption = shared.DEFAULT_INDEX,
    baseline: shared.BaselineOption = False,
    drafts: shared.DraftsOption = False,
) -> None:
    """Put another engine's candidates in CLAD's order.

    Each line is like `{"source": ID, "candidates": [ID, {"id": ID, "text": TEXT}]}`, or has
    "query" or "text" in place of "source". Each gets one line in answer, at once.
    """
    from clad_search.cli.rerank_input import labels, parse_line, parse_request, read_lines

    opened = shared.open_index(index)
    failures, first_failure = 0, ""
    requests = nullcontext(sys.stdin.buffer) if str(file) == "-" else file.open("rb")
    with requests as stream, writing(out) as answers:
        for number, line in read_lines(cast(io.BufferedReader, stream)):
            answer: dict[str, Any] = {}
            try:
                answer = labels(record := parse_line(line))
                candidates, words, like, text = parse_request(record, opened.__contains__)
                hits = opened.rerank(
                    candidates, words=words, like=like, text=text, baseline=baseline, drafts=drafts
                )
                answer["results"] = [
                    {"id": hit.id, "title": hit.title, "score": hit.score, "url": hit.url}
                    for hit in hits[:k]
                ]
            except DamagedIndexError:
                raise
            except CladError as error:
                answer |= {"error": str(error), "line": number}
                failures, first_failure = failures + 1, first_failure or f"line {number}: {error}"
            print(json.dumps(answer), file=answers, flush=True)
    if failures:
        raise CladError(f"{counted(failures, 'request')} got no ranking, first at {first_failure}")
