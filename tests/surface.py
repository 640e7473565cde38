"""Everything that a user's program can depend on, as lines of text.

At a release, add the lines that the manual shows to the released ones:
`python -m tests.surface | sort -u -o tests/released.txt - tests/released.txt`
"""

import dataclasses
import inspect
import io
import json
import re
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.testclient import TestClient
from typer.main import get_command

from clad_search import Document, Index
from clad_search.cli import main
from clad_search.cli.app import app
from clad_search.server.app import Settings, create_app
from tests.conftest import ROOT
from tests.planted import topical_clicks, two_sided, write_folder, write_jsonl, write_table

MODULES = ("clad_search", "clad_search.estimators", "clad_search.plugin")
KEYED_BY_DATA = ("figures", "metadata", "parts", "probabilities", "runs")


def surface(folder):
    return {*names(), *flags(), *results(folder), *routes(folder / "index")}


def names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            yield from signature(f"{module.__name__}.{name}", value)
            for base in getattr(value, "__mro__", ())[1:]:
                if issubclass(base, Exception):
                    yield f"{name} is a {base.__name__}"
            for member, method in inspect.getmembers(value, inspect.isroutine):
                if member[0] != "_" and (getattr(method, "__module__", "") or "")[:4] == "clad":
                    yield from signature(f"{name}.{member}", method)


def signature(name, function):
    """A name, its parameters with their places and plain defaults."""
    yield name
    with suppress(ValueError):
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            if each.name != "self" and each.kind != each.VAR_KEYWORD:
                yield f"{name}({each.name})"
                if each.kind == each.POSITIONAL_OR_KEYWORD:
                    yield f"{name}({each.name}) in place {place}"
                if isinstance(each.default, int | float | str):
                    yield f"{name}({each.name}={each.default!r})"


def flags():
    root = get_command(app)
    for name, command in {"clad-search": root, **root.commands}.items():
        yield name
        for each in command.params:
            for flag in (*each.opts, *each.secondary_opts):
                yield f"{name} {flag}"
                if "|" in (each.metavar or ""):
                    yield from (f"{name} {flag} {choice}" for choice in each.metavar.split("|"))
            if each.envvar:
                yield f"{name} ${each.envvar}"


def results(folder):
    """The fields of what each command prints and each method returns, on simulated clicks."""
    documents = two_sided()
    ids, text = [document.id for document in documents], documents[0].text
    texts = {document.id: document.text for document in documents}
    docs = write_folder(folder / "docs", texts | {"empty.txt": ""})
    log = write_table(folder / "log.csv", [*topical_clicks(documents, ids[:180]), ("no", "no", 1)])
    asked = write_jsonl(folder / "ask.jsonl", [{"id": 1, "source": ids[0], "candidates": ids}, {}])

    def printed(command, *arguments):
        with redirect_stdout(io.StringIO()) as out, suppress(SystemExit):
            main([command, *map(str, arguments), "--index", str(folder / "index")])
        return fields(f"{command} prints ", list(map(json.loads, out.getvalue().splitlines())))

    yield from printed("index", docs, "--engine", "vectors", "--jobs", 1, "--json")
    yield from printed("feed", log, "--judged", "--json")
    for command in ("train", "models", "info", "interleaving"):
        yield from printed(command, "--json")
    yield from printed("evaluate", log, "--judged", "--sample", 20, "--json")
    yield from printed("query", "--like", ids[0], "--explain", "--json")
    yield from printed("terms", text.split()[0], "--baseline", "--json")
    yield from printed("export", "--out", "-", "--jobs", 1)
    yield from printed("rerank", asked)
    index = Index.open(folder / "index")
    returned = {
        "like": index.like(ids[0], explain=True),
        "get": index.get(ids[0]),
        "feed": index.feed(log, judged=True),
        "train": index.train(),
        "models": index.models(),
        "evaluate": index.evaluate(log, judged=True, sample=20),
        "terms": index.terms(text.split()[0], baseline=True),
        "update": index.update(jobs=1),
        "add": index.add(Document(label, text, metadata={"label": label}) for label in "ab"),
        "classify": index.classify(text),
        "info": index.info(),
    }
    yield from printed("classify", "--text", text, "--json")
    for method, value in returned.items():
        yield from fields(f"Index.{method} returns ", value)


def fields(prefix, value):
    if dataclasses.is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, Mapping):
        for key, item in value.items():
            key = "*" if prefix.endswith(KEYED_BY_DATA) else key
            yield f"{prefix}.{key}"
            if not prefix.endswith("runs"):
                yield from fields(f"{prefix}.{key}", item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from fields(prefix, item)


def routes(folder):
    with TestClient(create_app(folder, Settings(), print), "http://localhost") as client:
        api = client.get("/openapi.json").json()

    def properties(prefix, node):
        if isinstance(node, dict):
            if "$ref" in node:
                node = api["components"]["schemas"][node["$ref"].rpartition("/")[2]]
            for name, inner in node.get("properties", {}).items():
                yield f"{prefix}.{name}"
                yield from properties(f"{prefix}.{name}", inner)
            node = [inner for key, inner in node.items() if key != "properties"]
        for inner in node if isinstance(node, list) else ():
            yield from properties(prefix, inner)

    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            yield from (f"{route}?{each['name']}" for each in operation.get("parameters", ()))
            yield from properties(f"{route} takes ", operation.get("requestBody"))
            yield from properties(f"{route} gives ", operation["responses"].get("200"))


def is_shown(line):
    """Whether the manual shows a parameter, and its default. All else is promised as a whole."""
    parameter = re.fullmatch(r"(\S+)\((\w+)(?:=(.*))?\)(?: in place \d+)?", line)
    if not parameter:
        return True
    owner, name, default = parameter.groups("")
    pages = "reference/estimators.md" if ".estimators." in owner else "**/*.md"
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob(f"docs/{pages}"))
    rows = manual.replace(",000", "000").splitlines()
    # Keywords are named like the commands' flags.
    words = name.replace("_", "[-_]").removesuffix("s") + "s?", re.escape(default.strip("'"))
    return any(all(re.search(rf"\b{word}\b", row) for word in words) for row in rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(*sorted(filter(is_shown, surface(Path(scratch)))), sep="\n")
