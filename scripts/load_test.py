"""Load a server of its own on loopback, re-index and retrain under it, then kill it.

Run from the checkout, with the `serve` extra:  python scripts/load_test.py

The corpus is the docstrings of NumPy, SciPy and scikit-learn. Each simulated reader asks for a
list as soon as the last has come: four times in five a related list, otherwise a search for a
title's last word. Documents are chosen by Zipf's law. Readers look at rank r with chance 1/r, and
mostly click what "See Also" named. It exits with 1 if a request failed or the log lacks anything.
"""

import argparse
import asyncio
import csv
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from statistics import quantiles
from typing import Any
from urllib.parse import quote

from docstring_corpus import write_corpus

from clad_search.cli.terminal import show_table
from clad_search.clicks.store.served import ServedLog
from clad_search.util.hashing import stable_hash

HOST = "127.0.0.1"
COMMAND = [sys.executable, "-m", "clad_search"]
REQUEST_SECONDS = 30
MAINTENANCE_SECONDS = 600
EDITED_ONE_IN = 20


@dataclass
class Phase:
    name: str
    latencies: list[float] = field(default_factory=list)
    failures: Counter[str] = field(default_factory=Counter)
    seconds: float = 0.0

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


class Client:
    """One kept-alive connection. An HTTP library would cost more than the server that it tests."""

    def __init__(self, port: int, phase: Phase) -> None:
        self._port, self._phase = port, phase
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def call(self, path: str, body: object = None) -> Any:
        """The answer, or None after counting a failure."""
        start = time.perf_counter()
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                status, content = await self._exchange(path, body)
        except (OSError, EOFError) as error:
            self.close()
            status = type(error).__name__
        self._phase.latencies.append(time.perf_counter() - start)
        if status == "200":
            return json.loads(content)
        self._phase.failures[f"{status} from {path.partition('?')[0]}"] += 1
        return None

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = None

    async def _exchange(self, path: str, body: object) -> tuple[str, bytes]:
        self._streams = self._streams or await asyncio.open_connection(HOST, self._port)
        reader, writer = self._streams
        head = f"{path} HTTP/1.1\r\nhost: {HOST}\r\n"
        if body is None:
            writer.write(f"GET {head}\r\n".encode())
        else:
            sent = json.dumps(body)
            writer.write(f"POST {head}content-length: {len(sent)}\r\n\r\n{sent}".encode())
        headers = await reader.readuntil(b"\r\n\r\n")
        length = int(headers.partition(b"content-length: ")[2].partition(b"\r")[0])
        return headers[9:12].decode(), await reader.readexactly(length)


class Readers:
    """They remember what the server acknowledged."""

    def __init__(self, ids: list[str], links: set[tuple[str, str]]) -> None:
        self._random, self._links = random.Random(0), links
        self._ids = self._random.sample(ids, len(ids))
        self._popularity = list(accumulate(1 / rank for rank in range(1, len(ids) + 1)))
        self.unvisited = list(ids)
        self.lists = 0
        self.clicks: Counter[tuple[int | str, int]] = Counter()
        self.models: set[int] = set()

    async def visit(self, client: Client) -> None:
        (id,) = self._random.choices(self._ids, cum_weights=self._popularity)
        if self._random.random() < 0.8:
            await self._read(client, f"/api/similar?id={quote(id)}", id, stable_hash(id))
        else:
            word = Path(id).stem
            await self._read(client, f"/api/search?q={quote(word)}", id, word)

    async def first_visit(self, client: Client) -> None:
        id = self.unvisited.pop()
        await self._read(client, f"/api/similar?id={quote(id)}", id, stable_hash(id))

    async def _read(self, client: Client, path: str, wanted: str, source: int | str) -> None:
        answer = await client.call(path)
        if not answer or not answer["results"]:
            return
        self.lists += 1
        self.models.add(answer["model"])
        for rank, result in enumerate(answer["results"], 1):
            id = result["id"]
            appeal = 0.5 if id == wanted or (wanted, id) in self._links else 0.02
            click = {"list": answer["list"], "id": id}
            if self._random.random() < appeal / rank and await client.call("/api/clicks", click):
                self.clicks[source, stable_hash(id)] += 1


async def load(
    name: str,
    port: int,
    clients: int,
    act: Callable[[Client], Awaitable[object]],
    goes_on: Callable[[float], object],
) -> Phase:
    phase, start = Phase(name), time.perf_counter()
    print(f"{name} ...", file=sys.stderr)

    async def keep_asking() -> None:
        client = Client(port, phase)
        while goes_on(time.perf_counter() - start):
            await act(client)
        client.close()

    await asyncio.gather(*(keep_asking() for _ in range(clients)))
    phase.seconds = time.perf_counter() - start
    return phase


def run(*arguments: object) -> str:
    """The last line that a command prints."""
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=MAINTENANCE_SECONDS)
    if done.returncode:
        raise RuntimeError(f"`{arguments[0]}` failed: {done.stderr}")
    return (done.stdout or done.stderr).strip().splitlines()[-1]


def maintain(source: Path, index: Path, ids: list[str]) -> list[str]:
    for id in ids[::EDITED_ONE_IN]:
        with (source / id).open("a", encoding="utf-8") as file:
            file.write("\nThis page was revised.\n")
    notes = []
    for command in (["index", source, "--jobs", 1], ["train"]):
        start = time.perf_counter()
        said = run(*command, "--index", index)
        notes.append(f"{command[0]}, {time.perf_counter() - start:.0f} s: {said}")
    return notes


async def measure(
    port: int, clients: int, seconds: float, readers: Readers, upkeep: Callable[[], list[str]]
) -> tuple[list[Phase], list[str]]:
    def briefly(elapsed: float) -> bool:
        return elapsed < seconds / 4

    def until_all_visited(elapsed: float) -> bool:
        return bool(readers.unvisited)

    phases = [
        await load("Health", port, clients, lambda client: client.call("/health"), briefly),
        await load(
            "Readers, nothing cached", port, clients, readers.first_visit, until_all_visited
        ),
        await load("Readers", port, clients, readers.visit, briefly),
    ]
    work = asyncio.create_task(asyncio.to_thread(upkeep))
    ended: list[float] = []

    def until_after_upkeep(elapsed: float) -> bool:
        """Two seconds after, so that readers meet the last commit too."""
        if work.done() and not ended:
            ended.append(elapsed)
        return elapsed < seconds or not ended or elapsed < ended[0] + 2

    name = "Readers, during index and train"
    phases.append(await load(name, port, clients, readers.visit, until_after_upkeep))
    return phases, await work


def report(phases: list[Phase], notes: list[str], readers: Readers, log: ServedLog) -> bool:
    rows = [("", "Seconds", "Requests/s", "Of health", "p50 ms", "p99 ms", "Failed")]
    for phase in phases:
        cuts = quantiles(phase.latencies, n=100)
        rates = f"{phase.seconds:.0f}", f"{phase.rate:,.0f}", f"{phase.rate / phases[0].rate:.0%}"
        times = f"{1000 * cuts[49]:.1f}", f"{1000 * cuts[98]:.1f}"
        rows.append((phase.name, *rates, *times, str(phase.failures.total())))
    show_table(rows, numeric=range(1, 7))
    stored = Counter(
        (shown.source, shown.keys[rank]) for shown, ranks in log.lists() for rank in ranks
    )
    lost_clicks, lost_lists = (readers.clicks - stored).total(), readers.lists - log.summary().lists
    failures = sum((phase.failures for phase in phases), Counter[str]())
    notes = [
        *notes,
        f"Models that ranked: {', '.join(map(str, sorted(readers.models)))}.",
        f"After kill -9, the log lacks {lost_clicks:,} of {readers.clicks.total():,} clicks "
        f"and {lost_lists:,} of {readers.lists:,} lists.",
        *(f"{count:,} failed: {failure}" for failure, count in failures.items()),
        *log.problems(),
    ]
    print("", *notes, sep="\n")
    return not (failures or lost_clicks or lost_lists or log.problems())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clients", type=int, default=32, help="1 to 256; 32 by default")
    parser.add_argument("--seconds", type=float, default=60, help="1 to 600; 60 by default")
    given = parser.parse_args()
    if not (1 <= given.clients <= 256 and 1 <= given.seconds <= 600):
        parser.error("--clients goes from 1 to 256, and --seconds from 1 to 600")

    with tempfile.TemporaryDirectory() as scratch:
        source, index, first_log = (Path(scratch, name) for name in ("docs", "index", "log.csv"))
        print("Indexing, and training a first model on a quarter of the links ...", file=sys.stderr)
        links = write_corpus(source)
        ids = sorted(path.relative_to(source).as_posix() for path in source.rglob("*.md"))
        with first_log.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("source", "target"), *links[::4]])
        run("index", source, "--index", index)
        run("train", first_log, "--judged", "--index", index)

        readers = Readers(ids, set(links))
        # Every client has the same address, so the limit on clicks is off. All else is default.
        options = ["--index", str(index), "--host", HOST, "--port", "0", "--click-rate", "0"]
        output = Path(scratch, "server.txt")
        with output.open("w") as file:
            server = subprocess.Popen([*COMMAND, "serve", *options], stderr=file)
        try:
            port = wait_for_port(server, output)
            phases, notes = asyncio.run(
                measure(
                    port,
                    given.clients,
                    given.seconds,
                    readers,
                    lambda: maintain(source, index, ids),
                )
            )
        finally:
            server.kill()
            server.wait()
        notes += [
            line
            for line in output.read_text().splitlines()[1:]
            if not line.startswith("For the owner")
        ]
        sys.exit(0 if report(phases, notes, readers, ServedLog(index)) else 1)


def wait_for_port(server: subprocess.Popen[bytes], output: Path) -> int:
    for _ in range(600):
        if found := re.search(r":(\d+)/$", output.read_text(), re.MULTILINE):
            return int(found[1])
        with suppress(subprocess.TimeoutExpired):
            server.wait(0.1)
            break
    sys.exit(f"The server did not start. {output.read_text()}")


if __name__ == "__main__":
    main()
