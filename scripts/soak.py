"""Commit and train many times under a running server, and check that nothing builds up.

Run from the checkout on Linux or macOS, with the `dev` extra:  python scripts/soak.py

Everything goes through the installed `clad-search` command, on loopback, with at most 256 open
files. The documents and the readers are simulated. Each commit adds a document and removes an
earlier one, so the index keeps its size. It exits with 1 if the server's descriptors or memory
grow, a new document or model is not served at once, or a request fails.
"""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import psutil
from load_test import HOST, wait_for_port

COMMAND = Path(sysconfig.get_path("scripts"), "clad-search")
OPEN_FILES = 256
DOCUMENTS = 1500
"""With this many, the index's larger arrays are mapped and not read, as a real index's are."""
TOPICS = 30
NEW_DOCUMENTS_KEPT = 10
READERS = 3
SECONDS_BETWEEN_VISITS = 0.1
COMMAND_SECONDS = 600
REQUEST_SECONDS = 60
ALLOWED_GROWTH = {"descriptors": 8, "MB of memory": 16}
"""Segments merge and caches fill, so neither figure is constant."""


class SoakError(Exception):
    """Something that ends the soak at once."""


def text(topic: int, rng: random.Random) -> str:
    """Return a document with few words of its topic, so that training has something to learn."""
    style = rng.randrange(TOPICS)
    words = [f"topic{topic}x{rng.randrange(30)}" for _ in range(25)]
    return " ".join(words + [f"style{style}x{rng.randrange(60)}" for _ in range(90)])


def name(number: int) -> str:
    return f"{number % TOPICS}-{number}.txt"


def run(index: Path, *arguments: object) -> Any:
    """Run a command to its end, and return its JSON."""
    command = list(map(str, [COMMAND, *arguments, "--index", index, "--json"]))
    done = subprocess.run(command, capture_output=True, text=True, timeout=COMMAND_SECONDS)
    if done.returncode:
        raise SoakError(f"`{arguments[0]}` failed: {done.stderr.strip()}")
    return json.loads(done.stdout)


class Client:
    """One connection to the server, which counts its requests and their failures."""

    def __init__(self, port: int) -> None:
        self.requests, self.failures = 0, Counter[str]()
        url = f"http://{HOST}:{port}"
        self.http = httpx.Client(base_url=url, trust_env=False, timeout=REQUEST_SECONDS)

    def call(self, path: str, body: object = None, **query: Any) -> Any:
        """Return the answer, or an empty one after counting a failure."""
        self.requests += 1
        try:
            answer = self.http.request("POST" if body else "GET", path, json=body, params=query)
        except httpx.TransportError as error:
            self.failures[f"{path} failed: {error!r}"] += 1
            return {}
        if answer.status_code != 200:
            self.failures[f"{path} gave {answer.status_code}"] += 1
            return {}
        return answer.json()


def read(client: Client, rng: random.Random, stop: threading.Event) -> None:
    """Ask for every kind of list, and click on some results that share the source's topic."""
    while not stop.wait(SECONDS_BETWEEN_VISITS):
        number = rng.randrange(DOCUMENTS)
        id, topic = name(number), number % TOPICS
        match rng.randrange(8):
            case 0 | 1:
                answer = client.call("/api/search", q=f"topic{topic}x1", snippets=True)
            case 2:
                answer = client.call("/api/similar", page=f"/{id}", explain=True)
            case 3:
                answer = client.call("/api/similar", {"text": text(topic, rng)})
            case 4:
                candidates = list(map(name, rng.sample(range(DOCUMENTS), 20)))
                answer = client.call("/api/rerank", {"source": id, "candidates": candidates})
            case _:
                answer = client.call("/api/similar", id=id)
        for rank, result in enumerate(answer.get("results", ()), 1):
            if result["id"].startswith(f"{topic}-") and rng.random() < 0.5 / rank:
                client.call("/api/clicks", {"list": answer["list"], "id": result["id"]})


@contextmanager
def reading(clients: Sequence[Client]) -> Iterator[None]:
    stop = threading.Event()
    with ThreadPoolExecutor(len(clients)) as pool:
        readers = [
            pool.submit(read, client, random.Random(seed), stop)
            for seed, client in enumerate(clients)
        ]
        try:
            yield
        finally:
            stop.set()
    for reader in readers:
        reader.result()


class Site:
    """A folder of documents and its index, which the owner keeps changing."""

    def __init__(self, folder: Path, engine: str) -> None:
        self.index, self._source, self._log = folder / "index", folder / "docs", folder / "log.csv"
        self._random = random.Random(0)
        self._source.mkdir()
        for number in range(DOCUMENTS):
            (self._source / name(number)).write_text(text(number % TOPICS, self._random))
        run(self.index, "index", self._source, "--engine", engine, "--language", "none")

    def commit(self, number: int, client: Client) -> None:
        id, word = f"new-{number}.txt", f"unique{number}"
        (self._source / id).write_text(f"{word} {text(number % TOPICS, self._random)}")
        (self._source / f"new-{number - NEW_DOCUMENTS_KEPT}.txt").unlink(missing_ok=True)
        run(self.index, "index")
        found = [result["id"] for result in client.call("/api/search", q=word).get("results", ())]
        related = client.call("/api/similar", id=id).get("results")
        health = client.call("/health")
        if found != [id] or not related or health != {"status": "ok"}:
            raise SoakError(f"The document of commit {number} is not served. /health: {health}")

    def train(self, client: Client) -> None:
        """Train on the clicks served and on a new log, so that each time has more to learn."""
        rows = [("source", "target")]
        for source in self._random.sample(range(DOCUMENTS), DOCUMENTS // 5):
            targets = self._random.sample(range(source % TOPICS, DOCUMENTS, TOPICS), 4)
            rows += [(name(source), name(target)) for target in targets if target != source]
        with self._log.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        run(self.index, "train", self._log, "--judged")
        models = run(self.index, "models")["models"]
        live = next((model["version"] for model in models if model["live"]), None)
        if live is None:
            raise SoakError("Training published no model.")
        if (served := client.call("/api/info").get("model")) != live:
            raise SoakError(f"Model {live} is live, and the server ranks with {served}.")
        print(f"Trained. Model {live} is served.", file=sys.stderr)


def is_flat(samples: Sequence[float], unit: str) -> bool:
    """Print and compare the medians of the second quarter and the last. The first is a warm-up.

    The peak counts too, since a leak that the garbage collector clears leaves the medians alike.
    """
    quarter = len(samples) // 4
    early, late = median(samples[quarter : 2 * quarter]), median(samples[-quarter:])
    print(f"{early:.0f} {unit} early, {late:.0f} late, and {max(samples):.0f} at most.")
    allowed = ALLOWED_GROWTH[unit]
    return late - early <= allowed and max(samples) - early <= 2 * allowed


def soak(site: Site, server: psutil.Process, port: int, commits: int, trainings: int) -> list[str]:
    """Print the figures, and return what went wrong."""
    owner, *readers = clients = [Client(port) for _ in range(1 + READERS)]
    samples: dict[str, list[float]] = {unit: [] for unit in ALLOWED_GROWTH}
    train_before = {commits * number // trainings for number in range(trainings)}
    problems = []
    try:
        with reading(readers):
            for number in range(commits):
                if number in train_before:
                    site.train(owner)
                site.commit(number, owner)
                samples["descriptors"].append(server.num_fds())
                samples["MB of memory"].append(server.memory_info().rss / 1e6)
                if (number + 1) % max(commits // 20, 1) == 0:
                    now = (f"{values[-1]:.0f} {unit}" for unit, values in samples.items())
                    print(f"Commit {number + 1}: {', '.join(now)}", file=sys.stderr)
    except (SoakError, psutil.NoSuchProcess) as error:
        problems.append(str(error))
    else:
        print(f"{commits:,} commits and {len(train_before)} trainings, each served at once.")
        problems += [f"Not flat: {unit}." for unit in samples if not is_flat(samples[unit], unit)]
    failures = sum((client.failures for client in clients), Counter[str]())
    print(f"{sum(client.requests for client in clients):,} requests, {failures.total():,} failed.")
    return problems + [f"{count:,} times, {failure}" for failure, count in failures.items()]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--commits", type=int, default=1000, help="20 to 10,000; 1,000 by default")
    parser.add_argument("--trainings", type=int, default=5, help="1 to 20; 5 by default")
    parser.add_argument("--engine", choices=("whoosh", "tantivy", "vectors"), default="whoosh")
    given = parser.parse_args()
    if not (20 <= given.commits <= 10_000 and 1 <= given.trainings <= 20):
        parser.error("--commits goes from 20 to 10,000, and --trainings from 1 to 20")
    if not COMMAND.exists():
        parser.error(f"{COMMAND} is missing. In a clone, run: pip install '.[dev]'")

    # The server and the writers inherit this limit.
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    with tempfile.TemporaryDirectory() as scratch:
        site, output = Site(Path(scratch), given.engine), Path(scratch, "server.txt")
        # Every reader has the same address, so the limit on clicks is off.
        options = ["--host", HOST, "--port", "0", "--click-rate", "0", "--interleave", "0.3"]
        with output.open("w") as file:
            server = subprocess.Popen(
                [COMMAND, "serve", "--index", site.index, *options], stderr=file
            )
        try:
            port = wait_for_port(server, output)
            problems = soak(site, psutil.Process(server.pid), port, given.commits, given.trainings)
        finally:
            server.kill()
            server.wait()
        problems += [
            f"The server said: {line}"
            for line in output.read_text().splitlines()[1:20]
            if not line.startswith("For the owner")
        ]
    print(*problems or ["Passed."], sep="\n")
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main()
