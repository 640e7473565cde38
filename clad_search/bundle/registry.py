"""The models that servers share through the cluster, and which of them is live.

A model's files are stored first, in pieces. One record then lists the models, and replacing it is
the commit.
"""

import base64
import io
import secrets
import tempfile
import time
import zipfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from clad_search.bundle.cluster import Record, SharedRecords
from clad_search.bundle.format import Contents
from clad_search.errors import CladError
from clad_search.ranking.model import Model
from clad_search.store.manifest import FORMAT, UNTRAINED, Manifest, ModelEntry, Settings
from clad_search.store.models import rollback_target
from clad_search.store.parts import read_part, write_part

MODELS = "clad_models"
_LIST = "models"
_PIECE_BYTES = 1 << 20


@dataclass(frozen=True)
class Published:
    """One state of the list. An entry's `part` is the name of its pieces, and their number."""

    models: list[ModelEntry] = field(default_factory=list)
    live: int | None = None
    bundled: list[str] = field(default_factory=list)
    """These name the models that came in bundles, so that each goes live only once."""
    revision: Record | None = None

    def manifest(self, settings: Settings) -> Manifest:
        return Manifest(settings, models=self.models, live=self.live)

    def lacks(self, contents: Contents) -> bool:
        return contents.entry is not None and _origin(contents.entry) not in self.bundled


class Registry:
    def __init__(self, records: SharedRecords) -> None:
        self._records = records

    def read(self) -> Published:
        stored, revision = self._records.read(MODELS, _LIST)
        if stored is None:
            return Published()
        if stored["format"] > FORMAT:
            raise CladError("The cluster's models are of a later format. Upgrade clad-search.")
        models = [ModelEntry(**entry) for entry in stored["models"]]
        return Published(models, stored["live"], stored["bundled"], revision)

    def adopt(self, contents: Contents) -> Published:
        """Publish the model that came in the bundle, unless that was ever done."""
        while (state := self.read()).lacks(contents) and (entry := contents.entry):
            state = replace(state, bundled=[*state.bundled, _origin(entry)])
            self.publish(state, contents.model, entry.algorithm, entry.figures, entry.created)
        return state

    def publish(
        self,
        state: Published,
        model: Model,
        algorithm: str,
        figures: dict[str, Any],
        created: str | None = None,
    ) -> int | None:
        """Make `model` live and return its version, or None if the list is no longer `state`."""
        self._records.create(MODELS, {"enabled": False})
        name, packed = secrets.token_hex(6), _packed(model)
        starts = range(0, len(packed), _PIECE_BYTES)
        for number, start in enumerate(starts):
            piece = base64.b64encode(packed[start : start + _PIECE_BYTES]).decode()
            self._records.put(MODELS, {f"{name}-{number}": {"zip": piece}})
        version = max((entry.version for entry in state.models), default=UNTRAINED) + 1
        created = created or time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        entry = ModelEntry(version, f"{name}/{len(starts)}", created, algorithm, figures)
        is_live = self._commit(replace(state, models=[*state.models, entry], live=version))
        return version if is_live else None

    def roll_back(self, version: int | None, settings: Settings) -> int:
        while True:
            state = self.read()
            chosen = rollback_target(state.manifest(settings), version, self.model)
            if chosen == (state.live or UNTRAINED) or self._commit(
                replace(state, live=chosen or None)
            ):
                return chosen

    def usable(self, state: Published, version: int | None, settings: Settings) -> Model | None:
        """Return a model, unless it was made for another language or other embeddings."""
        entry = state.manifest(settings).model(version)
        model = self.model(entry) if entry else None
        is_unfit = model and model.incompatibility(settings.language, settings.embeddings)
        return None if is_unfit else model

    def model(self, entry: ModelEntry) -> Model:
        name, _, count = entry.part.partition("/")
        packed = io.BytesIO()
        try:
            for id in (f"{name}-{number}" for number in range(int(count))):
                packed.write(base64.b64decode(self._records.get(MODELS, [id])[id]["zip"]))
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                zipfile.ZipFile(packed).extractall(folder)
                return read_part(Path(folder), Model)
        except (KeyError, zipfile.BadZipFile):
            raise CladError(
                f"Model {entry.version} is damaged in the index {MODELS}-{self._records.name}. "
                "Choose another with `clad-search rollback`."
            ) from None

    def _commit(self, state: Published) -> bool:
        record = {name: value for name, value in asdict(state).items() if name != "revision"}
        return self._records.replace(MODELS, _LIST, record | {"format": FORMAT}, state.revision)


def _origin(entry: ModelEntry) -> str:
    return f"{entry.version} {entry.created}"


def _packed(model: Model) -> bytes:
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(packed, "w") as archive:
        write_part(Path(folder), model)
        for path in Path(folder).iterdir():
            archive.write(path, path.name)
    return packed.getvalue()
