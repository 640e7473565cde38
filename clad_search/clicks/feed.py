"""Read click logs into an index's store, and account for every line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

from clad_search.addresses.matching import DocumentKeys
from clad_search.clicks.logs import FORMATS, Log
from clad_search.clicks.logs.detect import ParsedLog, read_log
from clad_search.clicks.logs.files import LogFile, open_log, spooled
from clad_search.clicks.logs.memory import write_rows
from clad_search.clicks.logs.reading import (
    OBJECT_ID_ADVICE,
    OTHER_SITE,
    UNKNOWN_DOCUMENT,
    Context,
    Drop,
    Line,
    View,
)
from clad_search.clicks.logs.times import DATE_ORDERS
from clad_search.clicks.store.database import PAIRS, ClickStore
from clad_search.clicks.store.writer import Added, ClickWriter, writing_clicks
from clad_search.errors import CladError, EmptyLogError, UsageError
from clad_search.reports import Dropped, DroppedLine, FeedReport, LogReport

_INCOMPLETE = "belongs to a search that lacks its query, its source or its results"
_UNUSED_VIEW = "is a page view that no click leads to or from"
_ONLY_TRAFFIC = ("access", "views", "wikimedia")
_MARKED: dict[bool | None, str] = {
    True: "Its pairs now count as judgements.",
    False: "Its pairs now count as traffic. If a model has learned from them, `rollback 0`.",
}
_EXAMPLES = 3
_EXAMPLE_LENGTH = 100
_PROGRESS_LINES = 10_000
_ADVICE = {
    UNKNOWN_DOCUMENT: "check that the log uses this index's ids; if it has URLs, give `index` "
    "--site-url, --url-pattern or --sitemap, or pass --base-url",
    OTHER_SITE: "check that --base-url is your site's address",
    _INCOMPLETE: "feed queries and events together, or name the source with --source-field",
    _UNUSED_VIEW: "a click takes two views of different documents by one visitor within 30 minutes",
}
_ADDRESSES_ARE_KNOWN = "check that they are indexed, and at the addresses that the log gives"


def feed_logs(
    index_folder: Path,
    keys: Mapping[str, int],
    logs: Sequence[Log],
    *,
    format: str | None = None,
    base_url: str | Sequence[str] | None = None,
    source_field: str | None = None,
    date_order: str | None = None,
    as_new: bool = False,
    judged: bool | None = None,
    progress: Callable[[int], object] | None = None,
) -> FeedReport:
    """Feed all of `logs` ("-" is standard input), or on an error none of them.

    `keys` maps document ids to keys. `progress` is told each time so many more lines were read.
    The caller holds the index's writer lock.
    """
    _check_options(logs, format, date_order)
    stored = ClickStore(index_folder).tables() if judged is not None else []
    gone = _gone_tables(stored, logs) if stored else {}
    base_urls = [base_url] if isinstance(base_url, str) else list(base_url or ())
    has_addresses = bool(base_urls or (isinstance(keys, DocumentKeys) and (keys.site or keys.urls)))
    with writing_clicks(index_folder, as_new=as_new) as writer:
        read, is_marked = [], bool(gone)
        marked = [
            LogReport(name, PAIRS, 0, writer.mark_named(name, bool(judged)), (), (_MARKED[judged],))
            for name in gone.values()
        ]
        for given in (log for number, log in enumerate(logs) if number not in gone):
            context = Context(keys, writer.salt, base_urls, source_field, date_order)
            with _opened(given) as log:
                try:
                    parsed = read_log(log, context, format)
                except EmptyLogError:
                    parsed = ParsedLog("empty", iter(()))
                if judged and parsed.format in _ONLY_TRAFFIC:
                    raise UsageError(
                        f"{log.name} records where readers went ({parsed.format}), so it cannot be "
                        "--judged. Feed it without that flag."
                    )
                tally = _Tally(log.name, parsed.format, context.notes)
                added = writer.add(log, parsed._replace(lines=tally.watch(parsed.lines, progress)))
            if judged is not None and writer.mark_added(judged):
                is_marked = True
                context.notes.append(_MARKED[judged])
            read.append((tally, added))
        writer.join()
        report = FeedReport(
            tuple(tally.report(added, writer, has_addresses) for tally, added in read)
        )
        unusable = []
        for (tally, _), own in zip(read, report.logs, strict=True):
            # A log that was just rotated is empty, or holds only bots, and must not stop the rest.
            is_quiet = own.format == "access" or {d.reason for d in own.dropped} <= {_UNUSED_VIEW}
            deciding = report if is_quiet else own
            if not deciding.used and not deciding.already_fed:
                unusable.append((tally, own.dropped))
        if unusable:
            # Clicks lack their searches when the log of those is unusable, which is then the cause.
            tally, dropped = min(unusable, key=lambda u: _INCOMPLETE in (d.reason for d in u[1]))
            raise tally.nothing_usable(dropped)
        return FeedReport((*marked, *report.logs), is_marked)


def _gone_tables(stored: Sequence[str], logs: Sequence[Log]) -> dict[int, str]:
    """The names of those `logs` that are stored tables and no longer files, by their places."""
    gone = {}
    for number, log in enumerate(logs):
        if isinstance(log, str | PathLike) and log != "-" and not Path(log).exists():
            gone[number] = name = Path(log).name
            if name not in stored:
                raise CladError(
                    f"There is no file {log}, and no stored table of its name. The stored tables "
                    f"are {', '.join(stored)}."
                )
            if stored.count(name) > 1:
                raise CladError(
                    f"{stored.count(name)} stored tables are called {name}. To mark one of them, "
                    "give its file, or a copy."
                )
    return gone


@contextmanager
def _opened(log: Log) -> Iterator[LogFile]:
    if isinstance(log, str | PathLike):
        with open_log(log) as file:
            yield file
    else:
        with spooled("the rows", partial(write_rows, log)) as spool:
            yield LogFile("the table in memory", spool, has_header=True)


def _check_options(logs: Sequence[Log], format: str | None, date_order: str | None) -> None:
    if not logs:
        raise UsageError("Name at least one log, or - for standard input.")
    if sum(isinstance(log, str) and log == "-" for log in logs) > 1:
        raise UsageError("Standard input can be read only once; give - once.")
    if format not in (None, *FORMATS):
        raise UsageError(f"There is no log format {format!r}; choose from {', '.join(FORMATS)}.")
    if date_order not in (None, *DATE_ORDERS):
        raise UsageError(f"There is no date order {date_order!r}; choose dmy or mdy.")


class _Tally:
    """Counts one log's dropped lines by reason, and makes its report."""

    def __init__(self, name: str, format: str, notes: list[str]) -> None:
        self._name, self._format, self._notes = name, format, notes
        self._advice = dict(_ADVICE)
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, list[DroppedLine]] = defaultdict(list)

    def watch(
        self, lines: Iterable[Line], progress: Callable[[int], object] | None
    ) -> Iterator[Line]:
        for count, line in enumerate(lines, 1):
            if isinstance(outcome := line.outcome, View) and not outcome.page:
                outcome = Drop(UNKNOWN_DOCUMENT, outcome.reference)
            if isinstance(outcome, Drop):
                self._drop(line.number, outcome.reason, outcome.example)
                if outcome.advice:
                    self._advice[outcome.reason] = outcome.advice
            if progress and count % _PROGRESS_LINES == 0:
                progress(_PROGRESS_LINES)
            yield line

    def _drop(self, number: int, reason: str, text: str) -> None:
        self._counts[reason] += 1
        examples = self._examples[reason]
        if len(examples) < _EXAMPLES:
            text = text[:_EXAMPLE_LENGTH]
            if not text or all(text != example.text for example in examples):
                examples.append(DroppedLine(number, text))

    def report(self, added: Added, writer: ClickWriter, has_addresses: bool) -> LogReport:
        for number in writer.searches.incomplete_lines(added.log):
            self._drop(number, _INCOMPLETE, "")
        for number in writer.views.unused_lines(added.log):
            self._drop(number, _UNUSED_VIEW, "")
        joined = writer.searches.counts(added.log), writer.views.counts(added.log)
        used, already_fed = map(sum, zip((added.new, added.old), *joined, strict=True))
        if writer.searches.misses_every_list(added.log):
            self._notes.append(f"No click is on a result of its own list; {OBJECT_ID_ADVICE}.")
        if ties := writer.views.ties(added.log):
            self._notes.append(
                f"Clicks between two views with the same time follow the log's order ({ties:,})."
            )
        if self._counts[UNKNOWN_DOCUMENT]:
            settings_work = has_addresses and (used or already_fed)
            advice = _ADDRESSES_ARE_KNOWN if settings_work else _ADVICE[UNKNOWN_DOCUMENT]
            self._notes.append(f"If the unknown documents are yours, {advice}.")
        dropped = tuple(
            Dropped(reason, count, tuple(self._examples[reason]))
            for reason, count in self._counts.most_common()
        )
        if (overlap := added.overlap) and not overlap.is_same:
            self._notes.append(
                f"Shares its first {overlap.shared:,} lines with {overlap.name}, fed earlier, but "
                "then differs, so it was counted as another log."
            )
        return LogReport(self._name, self._format, used, already_fed, dropped, tuple(self._notes))

    def nothing_usable(self, dropped: tuple[Dropped, ...]) -> CladError:
        if not dropped:
            return CladError(f"{self._name} is empty, or only a header; there is nothing to feed.")
        # Most of any access log is assets and bots; the cause is what stopped the other lines.
        causes = [each for reason in self._advice for each in dropped if each.reason == reason]
        cause = (causes or dropped)[0]
        example, total = cause.examples[0], self._counts.total()
        shown = f" ({example.text!r})" if example.text else ""
        advice = self._advice.get(cause.reason, f"it was read as {self._format}, see --format")
        others = f", like {cause.count:,} of its {total:,} lines" if total > 1 else ""
        return CladError(
            f"Nothing in {self._name} can be used: line {example.line} {cause.reason}{shown}"
            f"{others}; {advice}."
        )
