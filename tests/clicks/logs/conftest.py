import itertools
import json
from types import SimpleNamespace

import pytest

from clad_search.addresses.matching import DocumentKeys
from clad_search.clicks.feed import feed_logs
from clad_search.clicks.store.database import ClickStore

IDS = ["a.md", "b.md", "c.md", "NaN", "007", "d, e.md", "café.md", "=sum.md", "index.md"]


@pytest.fixture
def read(tmp_path):
    """Feed logs, given as text, bytes or JSON records, to a new store; keys count `ids`."""
    numbers = itertools.count()

    def read(*contents, ids=IDS, site="", **options):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        paths = [folder / f"log{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            if isinstance(content, list):
                content = "".join(f"{json.dumps(record)}\n" for record in content)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        keys = DocumentKeys({id_: key for key, id_ in enumerate(ids, 1)})
        keys.site = site
        report = feed_logs(folder, keys, paths, **options).logs[0]
        return SimpleNamespace(
            events=list(ClickStore(folder).events()),
            report=report,
            dropped={each.reason: each.count for each in report.dropped},
            stored=(folder / "clicks.sqlite").read_bytes(),
        )

    return read
