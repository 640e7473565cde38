"""How much evidence an index holds, and whether it is time to train on it."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from clad_search.clicks import events
from clad_search.clicks.store.database import ClickStore
from clad_search.clicks.store.served_usage import ServedUsage
from clad_search.clicks.store.verdicts import read_verdicts
from clad_search.learn.tuning import TUNING
from clad_search.ranking.graph import CLICKS
from clad_search.ranking.model import Model
from clad_search.search.backend import Backend
from clad_search.training.last_run import Seen, read_last_run


def click_totals(folder: Path) -> dict[str, int]:
    """Count what was fed, served and judged, as both `info` and the owner's screen give it."""
    usage = ServedUsage(folder)
    return events.summary(folder) | {
        "served_clicked_lists": usage.clicked_lists(),
        "served_empty_searches": sum(count for _, count in usage.empty_searches()),
        "verdicts": sum(map(len, read_verdicts(folder).values())),
    }


def has_learned_layout(model: Model | None, folder: Path) -> bool:
    """Whether an earlier release trained this model on what is now known to be traffic."""
    if model is None or model.ignores_layout or not model.graph.tallies[:, CLICKS].any():
        return False
    return ClickStore(folder).has_traffic()


def training_advice(backend: Backend, totals: Mapping[str, int], folder: Path) -> str | None:
    """Say why it is time to train, if it is. What a training has seen already is no reason."""
    model, models = backend.model(backend.catalog.live), backend.manifest.models
    if has_learned_layout(model, folder):
        return (
            f"An earlier release trained model {backend.manifest.live} on traffic, so its lists "
            "may follow the site's layout. It is time to `train` again."
        )
    fed = ClickStore(folder).summary().total
    if last := read_last_run(folder):
        seen = last.seen
    elif models:
        # The time of a model is rounded down to the second.
        seen = Seen(datetime.fromisoformat(models[-1].created).timestamp() + 1, fed, 0)
    else:
        seen = Seen(0, 0, 0)
    if model and (advice := model.advice(backend.catalog.corpus, seen.new_documents)):
        return advice
    new = max(fed - seen.fed, 0) + ServedUsage(folder).clicks_since(seen.time)
    new += sum(each.time >= seen.time for own in read_verdicts(folder).values() for each in own)
    everything = fed + totals["served_clicks"] + totals["verdicts"]
    if new < max(TUNING.advised_from_clicks, TUNING.advised_from_share * everything):
        return None
    if not seen.time:
        return "There is enough to learn from, and no model yet. It is time to `train`."
    return f"{new:,} clicks or verdicts came after the last training. It is time to `train`."
