"""`train`."""

import shlex
from typing import Annotated, Any

import typer

from clad_search import Gain, TrainingEvidence, TrainReport, UsageError
from clad_search.cli import feed
from clad_search.cli.options import (
    DEFAULT_INDEX,
    IndexOrBundleOption,
    JsonOption,
    open_index_or_bundle,
)
from clad_search.cli.terminal import counted, show, show_json, show_table

_NAMED_TABLES = 3

HalfLifeOption = Annotated[
    float,
    typer.Option(min=0, metavar="DAYS", help="The age at which a click counts half; 0 for never."),
]

AlgorithmOption = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="ranking, or one of the paper's learners and baselines: clad, clad-m, clad-cm, "
        "perceptron, svm, xing, xing-diagonal, ldm, svad, uniform.",
    ),
]


def train(
    logs: Annotated[list[str] | None, feed.logs_argument("Click logs to feed first.")] = None,
    index: IndexOrBundleOption = DEFAULT_INDEX,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="Also learn from this metadata key, or `folder`. It is remembered."
        ),
    ] = None,
    algorithm: AlgorithmOption = "ranking",
    half_life: HalfLifeOption = 180,
    without: Annotated[
        list[str] | None, typer.Option(metavar="ASPECT", help="An aspect to leave out.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="The seed of the random choices.")
    ] = 0,
    sample: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="For a bundle: documents to fetch beside the clicked ones; 10,000 by default.",
        ),
    ] = None,
    judged: feed.JudgedOption = None,
    format: feed.FormatOption = None,
    base_url: feed.BaseUrlOption = None,
    source_field: feed.SourceFieldOption = None,
    date_order: feed.DateOrderOption = None,
    as_new: feed.AsNewOption = False,
    as_json: JsonOption = False,
) -> None:
    """Fit a model, and publish it if it is better.

    The model learns from the stored clicks and labels, and is judged on a share that is held out.
    """
    from clad_search import Index

    opened = open_index_or_bundle(index)
    options: dict[str, Any] = {"algorithm": algorithm, "labels": labels, "half_life": half_life}
    options |= {"without": without or (), "seed": seed}
    if isinstance(opened, Index):
        if sample is not None:
            raise UsageError("--sample is for a bundle. An index folder has all its documents.")
        report = opened.train(
            *logs or (),
            judged=judged,
            format=format,
            base_url=base_url,
            source_field=source_field,
            date_order=date_order,
            as_new=as_new,
            **options,
        )
    elif logs:
        raise UsageError(
            "A bundle learns from the log that its servers keep in the cluster. "
            "Give other logs to `train` on the index, and then run `bundle`."
        )
    else:
        report = opened.train(sample=sample, **options)
    if as_json:
        show_json(report)
    else:
        _show_report(report)


def _show_report(report: TrainReport) -> None:
    if report.unchanged:
        show("Nothing has changed since the last training, so this repeats its report.")
    if report.evidence:
        _show_evidence(report.evidence)
    if report.comparisons:
        show()
        show("Some evidence was kept back, to test the lists against it. Higher is better.")
        rows = [["Test", "Cases", "Untrained", "New", "Gain (likely range)", "Live", "Gain"]]
        for c in report.comparisons:
            name, live = c.description.capitalize(), [f"{c.live or 0:.3f}", _gain(c.over_live)]
            figures = f"{c.cases:,}", f"{c.untrained:.3f}", f"{c.candidate:.3f}"
            rows.append([name, *figures, _gain(c.over_untrained), *live])
        has_live = any(comparison.live is not None for comparison in report.comparisons)
        show_table([row if has_live else row[:-2] for row in rows], numeric=[1, 2, 3, 5])
        show()
    if changes := report.changes:
        for example in changes.examples:
            show(f"{example.title}  [{example.id}]")
            show(f"  before: {' | '.join(example.before)}")
            show(f"  after:  {' | '.join(example.after)}")
        show(
            f"Of the top three in {counted(changes.lists, 'list')}, {changes.replaced:.0%} are "
            f"new. The most shown is {changes.commonest}, in {changes.commonest_share:.0%}."
        )
        show()
    if report.published:
        show(f"Published model {report.version}.")
    elif report.retired:
        show(f"Not published: {report.reason}. The untrained ranking is live again.")
    else:
        live_name = f"Model {report.version}" if report.version else "The untrained ranking"
        show(f"Not published: {report.reason}. {live_name} stays live, and nothing is lost.")
    if report.retired:
        show(
            f"Model {report.retired} is no longer live, as an earlier release let it learn the "
            "site's layout. If its table was made by hand, run `train TABLE --judged`, even if the "
            f"file has gone. `rollback {report.retired}` brings the model back."
        )


def _show_evidence(evidence: TrainingEvidence) -> None:
    traffic = evidence.clicks - evidence.judged
    if evidence.set_aside:
        total = traffic + evidence.set_aside
        percent = min(max(round(100 * evidence.set_aside / total), 1), 99)
        share = f"about {percent}% of the" if traffic else "all"
        show(
            f"Set aside {share} {counted(total, 'click')}: they follow the site's layout, such as "
            "its menus and Next buttons, or cannot be told from it."
        )
    lists = f"{counted(evidence.lists, 'list')} shown with {counted(evidence.list_clicks, 'click')}"
    if evidence.served_lists:
        served = counted(evidence.served_lists, "list"), counted(evidence.served_clicks, "click")
        lists += " (`serve` logged {} and {})".format(*served)
    kinds = {
        counted(traffic, "click"): traffic,
        counted(evidence.judged, "judged pair"): evidence.judged,
        lists: evidence.lists,
        counted(evidence.triplets, "triplet"): evidence.triplets,
        counted(evidence.labelled, "labelled document"): evidence.labelled,
    }
    if any(kinds.values()):
        show(f"Learned from {', '.join(text for text, count in kinds.items() if count)}.")
    if evidence.verdicts:
        show(f"Lists obey the {counted(evidence.verdicts, 'verdict')} of `feedback` in any case.")
    for name in dict.fromkeys(evidence.hand_made[:_NAMED_TABLES]):
        show(
            f"{name} was read as traffic, but looks hand-made. If it lists pages that belong "
            f"together, run `train {shlex.quote(name)} --judged`."
        )


def _gain(gain: Gain | None) -> str:
    if gain is None:
        return ""
    # On a few cases, Student's interval can reach past what a share can be.
    limit = 1 if abs(gain.mean) <= 1 else float("inf")
    return f"{gain.mean:+z.3f} ({max(gain.low, -limit):+z.3f} to {min(gain.high, limit):+z.3f})"
