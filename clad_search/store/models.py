"""Changing which model is live."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from clad_search.errors import CladError
from clad_search.progress import Progress
from clad_search.ranking.model import Model
from clad_search.reports import ModelInfo
from clad_search.store.manifest import UNTRAINED, Manifest, ModelEntry
from clad_search.store.transaction import Transaction, transaction


def list_models(manifest: Manifest) -> list[ModelInfo]:
    return [
        ModelInfo(m.version, m.version == manifest.live, m.created, m.algorithm, m.figures)
        for m in manifest.models
    ]


def publish(
    store: Transaction, model: Model, algorithm: str, figures: dict[str, Any], **changes: Any
) -> int:
    models = store.manifest.models
    version = max((entry.version for entry in models), default=UNTRAINED) + 1
    created = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry = ModelEntry(version, store.put(model), created, algorithm, figures)
    store.commit(store.corpus(), model, models=[*models, entry], live=version, **changes)
    return version


def roll_back(folder: Path, version: int | None, progress: Progress) -> int:
    with transaction(folder, "rollback", progress.note) as store:
        version = rollback_target(store.manifest, version, lambda entry: store.model(entry.version))
        store.commit(store.corpus(), store.model(version), live=version or None)
        return version


def rollback_target(
    manifest: Manifest, version: int | None, read: Callable[[ModelEntry], Model | None]
) -> int:
    """Return `version`, or else the one before the live one, if it can be made live."""
    live, settings = manifest.live, manifest.settings
    versions = [UNTRAINED, *(entry.version for entry in manifest.models)]
    if version is None:
        if live is None:
            raise CladError("The untrained ranking is live already. See `clad-search models`.")
        version = max(earlier for earlier in versions if earlier < live)
    if version not in versions:
        raise CladError(f"There is no model {version}. `clad-search models` lists them.")
    model = read(entry) if (entry := manifest.model(version)) else None
    if model and (needed := model.incompatibility(settings.language, settings.embeddings)):
        raise CladError(f"Model {version} does not fit the index. Run `index {needed}` first.")
    return version
