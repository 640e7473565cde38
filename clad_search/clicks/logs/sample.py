"""The beginning of a log, from which its format is told."""

from functools import cached_property
from itertools import islice

from clad_search.clicks.logs import jsonlines
from clad_search.clicks.logs.files import LogFile
from clad_search.clicks.logs.reading import Context
from clad_search.documents.delimited import SAMPLE_LINES


class Sample:
    def __init__(self, log: LogFile, context: Context) -> None:
        self._log, self.context = log, context
        self.lines = log.first_lines()

    @cached_property
    def is_json(self) -> bool:
        """Whether a JSON object or array starts on one of the first five lines."""
        joined = ("".join(line[:80] for line in self.lines[n : n + 3]) for n in range(5))
        openings = ('{"', '[{"', "{}", "[]", "{'")
        return any("".join(text.split()).startswith(openings) for text in joined)

    @cached_property
    def records(self) -> list[jsonlines.Json]:
        """The first JSON objects, with their field names in lower case; none if it is not JSON."""
        first = islice(jsonlines.records(self._log), SAMPLE_LINES if self.is_json else 0)
        return [record for _, _, record in first if record]
