"""`serve` and `interleaving`."""

from typing import Annotated

import typer

from clad_search import Control, InterleavingComparison, ServerSettings
from clad_search.cli import options as shared
from clad_search.cli.terminal import counted, say, show, show_json, show_table


def serve(
    index: shared.IndexOrBundleOption = shared.DEFAULT_INDEX,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")
    ] = 8000,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A site whose pages may call the API, or * for any."),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name to answer to, besides loopback's."),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(envvar="CLAD_SEARCH_TOKEN", metavar="TEXT", help="Require this bearer token."),
    ] = None,
    open_box: Annotated[
        bool,
        typer.Option(
            "--open-box", help="With --token, leave the box open: related titles, URLs and clicks."
        ),
    ] = False,
    owner_token: Annotated[
        str | None,
        typer.Option(
            envvar="CLAD_SEARCH_OWNER_TOKEN",
            metavar="TEXT",
            help="The token for verdicts and the owner's screens; by default a new one.",
        ),
    ] = None,
    site_name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The name that the page shows.")
    ] = None,
    link: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Where documents are published, with {id}, {stem} or {page} in it."
        ),
    ] = None,
    explore: Annotated[
        float,
        typer.Option(
            min=0,
            max=1,
            metavar="SHARE",
            help="The share of lists that swap two ranks or try a deeper result.",
        ),
    ] = ServerSettings.explore,
    interleave: Annotated[
        float,
        typer.Option(
            min=0,
            max=1,
            metavar="SHARE",
            help="The share of lists that mix in the control's results.",
        ),
    ] = ServerSettings.interleave,
    against: Annotated[
        Control,
        typer.Option(
            metavar="|".join(Control), help="The control, which the live model is compared with."
        ),
    ] = ServerSettings.against,
    max_k: Annotated[
        int,
        typer.Option(
            min=1, max=1000, metavar="N", help="The most results that a request may ask for."
        ),
    ] = ServerSettings.max_k,
    max_body: Annotated[
        int, typer.Option(min=1024, metavar="BYTES", help="The largest request to accept.")
    ] = ServerSettings.max_body,
    click_rate: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="The most clicks a minute from one address; 0 for no limit."
        ),
    ] = ServerSettings.click_rate,
    keep_lists: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="The lists that the log keeps, beside its totals; 0 for all."
        ),
    ] = ServerSettings.keep_lists,
    workers: Annotated[
        int, typer.Option(min=1, max=256, metavar="N", help="The processes that answer requests.")
    ] = ServerSettings.workers,
) -> None:
    """Serve a search page and an HTTP API, and log their clicks."""
    settings = ServerSettings(
        origins=tuple(allow_origin or ()),
        hosts=tuple(allow_host or ()),
        token=token,
        link=link,
        explore=explore,
        interleave=interleave,
        against=against,
        max_k=max_k,
        max_body=max_body,
        click_rate=click_rate,
        keep_lists=keep_lists or None,
        owner_token=owner_token,
        open_box=open_box,
        site_name=site_name,
        workers=workers,
    )
    shared.open_index_or_bundle(index).serve(settings, host=host, port=port)


def interleaving(
    index: shared.IndexOrBundleOption = shared.DEFAULT_INDEX, as_json: shared.JsonOption = False
) -> None:
    """Show which model readers prefer in interleaved lists."""
    found = shared.open_index_or_bundle(index).interleaving()
    if as_json:
        show_json({"comparisons": found})
    elif found:
        header = "Model", "Control", "Lists", "Wins", "Losses", "Ties", "Won (95%)", "Outcome"
        show_table([header, *map(_row, found)], numeric=range(2, 6))
        show(f"From {counted(sum(comparison.lists for comparison in found), 'interleaved list')}.")
    else:
        say("No list has been interleaved yet. That takes `serve` and a trained model.")


def _row(comparison: InterleavingComparison) -> list[str]:
    def name(version: int) -> str:
        return f"model {version}" if version else "untrained"

    counts = comparison.lists, comparison.wins, comparison.losses, comparison.ties
    low, high = comparison.interval
    return [
        name(comparison.model),
        name(comparison.rival),
        *(f"{count:,}" for count in counts),
        "" if comparison.share is None else f"{comparison.share:.0%} ({low:.0%} to {high:.0%})",
        "too close to call"
        if comparison.winner is None
        else f"{name(comparison.winner)} is winning",
    ]
