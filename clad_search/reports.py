"""What the methods of `Index` return. Importing these loads no NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clad_search.records import Skipped


@dataclass(frozen=True, slots=True)
class BuildReport:
    """How many `documents` an index holds after a change, and what the change was."""

    documents: int
    added: int
    updated: int
    renamed: int
    removed: int
    skipped: tuple[Skipped, ...] = ()
    hidden: dict[str, int] = field(default_factory=dict)
    """How many of the documents are not published, and so are no results, by the reason."""


@dataclass(frozen=True, slots=True)
class DroppedLine:
    """An example of a line that a log could not use."""

    line: int
    text: str
    """The part of the line that is at fault, shortened."""


@dataclass(frozen=True, slots=True)
class Dropped:
    """The lines of a log that were dropped for one reason."""

    reason: str
    count: int
    examples: tuple[DroppedLine, ...]


@dataclass(frozen=True, slots=True)
class LogReport:
    """Every line but headers and blank ones is used, already fed, or dropped."""

    name: str
    format: str
    used: int
    already_fed: int
    dropped: tuple[Dropped, ...]
    """Commonest reason first."""
    notes: tuple[str, ...] = ()
    """What had to be assumed."""


@dataclass(frozen=True, slots=True)
class FeedReport:
    """What became of the lines of each log."""

    logs: tuple[LogReport, ...]
    marked: bool = False
    """Whether a table became judgements, or traffic again."""

    @property
    def used(self) -> int:
        """The number of lines that were added."""
        return sum(log.used for log in self.logs)

    @property
    def already_fed(self) -> int:
        """The number of lines that had been added before."""
        return sum(log.already_fed for log in self.logs)

    def summary(self) -> Iterator[str]:
        """Yield the report as lines for a person to read."""
        for log in self.logs:
            totals = [f"{log.used:,} {'line' if log.used == 1 else 'lines'} used"]
            if log.already_fed:
                totals.append(f"{log.already_fed:,} already fed")
            if log.dropped:
                totals.append(f"{sum(each.count for each in log.dropped):,} dropped")
            yield f"{log.name} ({log.format}): {', '.join(totals)}."
            yield from (f"  {note}" for note in log.notes)
            for each in log.dropped:
                yield f"  {each.count:,} dropped: {each.reason}"
                for example in each.examples:
                    yield f"      line {example.line}: {example.text}".rstrip(": ")
        if not self.used and not self.marked:
            yield "Nothing was added. To count a log again, pass --as-new."


class Gain(NamedTuple):
    """A mean difference, with its 95% interval."""

    mean: float
    low: float
    high: float
    z: float
    """How sure it is, as a standard normal score."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """One held-out measure, higher being better. Each gain has a 95% interval."""

    name: str
    cases: int
    untrained: float
    live: float | None
    candidate: float
    over_untrained: Gain
    over_live: Gain | None
    description: str = ""
    """What `name` measures, in plain words."""


@dataclass(frozen=True, slots=True)
class TrainingEvidence:
    """What a training learned from, less a visitor's repeats and the site's layout."""

    clicks: int
    """Clicks from one page, or from keywords, to another, with no record of what was shown."""
    triplets: int
    lists: int
    list_clicks: int
    """The lists that were shown, and the clicks in them."""
    served_lists: int
    served_clicks: int
    """What the index's own server logged, which those two counts take in."""
    labelled: int
    navigation: dict[str, int]
    """The clicks that were set aside, by the id of each of the five pages that got most of them."""
    verdicts: int
    """Those of `feedback`, which are among the clicks and triplets."""
    judged: int = 0
    """How many of `clicks` are judgements. The others are traffic."""
    set_aside: int = 0
    """The further clicks of traffic, which follow the site's layout or no pattern at all."""
    hand_made: tuple[str, ...] = ()
    """The tables that were taken for traffic, but look as if someone had written them."""


@dataclass(frozen=True, slots=True)
class ListChange:
    """The titles of one document's top results, before a training and after it."""

    id: str
    title: str
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ListChanges:
    """How a new model's top three results differ from the live ones, for a sample of sources."""

    lists: int
    replaced: float
    """The share of the results that are new."""
    commonest: str
    commonest_share: float
    """The id of the commonest result, and the share of the lists that it is in."""
    examples: tuple[ListChange, ...] = ()


@dataclass(frozen=True, slots=True)
class TrainReport:
    """Whether a model was published, and the held-out figures that decided it."""

    published: bool
    version: int | None
    """The model that is live now; None is the untrained ranking."""
    reason: str | None
    """Why nothing was published."""
    comparisons: tuple[Comparison, ...]
    evidence: TrainingEvidence | None = None
    changes: ListChanges | None = None
    """None if the live ranking stays."""
    logs: FeedReport | None = None
    """What became of the lines of the logs that were fed first, if any."""
    unchanged: bool = False
    """Whether nothing had changed since the last training, whose figures these then are."""
    retired: int | None = None
    """The model that was live until now, if an earlier release had trained it on traffic."""


class Triplet(NamedTuple):
    """Evidence that `closer` is more like the source than `farther` is."""

    source: str
    """Empty where the source is a `query`."""
    closer: str
    farther: str
    weight: float
    query: str


class ModelInfo(NamedTuple):
    """A model that was published."""

    version: int
    live: bool
    created: str
    algorithm: str
    figures: dict[str, Any]
    """The held-out comparisons that it was published on, by name."""


@dataclass(frozen=True, slots=True)
class Neighbour:
    """A labelled document that voted in a classification."""

    id: str
    title: str
    score: float
    label: str
    vote: float
    """Its share of all votes."""


@dataclass(frozen=True, slots=True)
class Classification:
    """A text's likeliest label, and the votes behind it."""

    label: str
    probabilities: dict[str, float]
    """Each label that got a vote, the likeliest first. They sum to 1."""
    neighbours: list[Neighbour]
    key: str
    """The metadata key that the labels came from."""


class TiedWord(NamedTuple):
    """A word that the model ties to another."""

    word: str
    weight: float
    """Higher is closer. Comparable within one list."""
