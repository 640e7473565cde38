"""A summary of an index."""

from typing import Any

from clad_search.search.backend import FolderBackend
from clad_search.store.models import list_models
from clad_search.training.advice import click_totals, training_advice


def describe_index(backend: FolderBackend) -> dict[str, Any]:
    snapshot, manifest, settings = backend.snapshot, backend.manifest, backend.manifest.settings
    clicks = click_totals(snapshot.folder)
    return {
        "path": str(snapshot.folder),
        "format": manifest.format,
        "documents": snapshot.corpus.size,
        "source": settings.source,
        "engine": settings.engine,
        "language": settings.language,
        "embeddings": settings.embeddings or None,
        "site_url": settings.site_url or None,
        "url_patterns": list(settings.url_patterns),
        "sitemap": settings.sitemap or None,
        "bytes": sum(size for files in manifest.checksums.values() for size, _ in files.values()),
        "skipped": snapshot.source_state.skipped,
        "clicks": clicks,
        "labels": settings.labels,
        "model": next((model._asdict() for model in list_models(manifest) if model.live), None),
        "advice": training_advice(backend, clicks, snapshot.folder),
    }
