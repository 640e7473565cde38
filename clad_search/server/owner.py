"""The routes that need the owner's token. Their docstrings appear in the API's documentation."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Query

from clad_search.errors import UnknownDocumentError, UsageError
from clad_search.search.feedback import give_feedback, hidden, list_verdicts
from clad_search.search.request import Access
from clad_search.server.guard import AccessRules
from clad_search.server.owner_schemas import FeedbackRequest
from clad_search.server.schemas import Id
from clad_search.server.searcher import CachedSearcher
from clad_search.server.service import Service
from clad_search.server.settings import Settings
from clad_search.server.status import status


class OwnersApi:
    def __init__(self, service: Service, settings: Settings) -> None:
        self._service, self._rules = service, AccessRules(settings)

    async def feedback(self, given: FeedbackRequest) -> dict[str, Any]:
        """Mark results right or wrong. The next list obeys, and the next `train` learns."""
        if not (given.good or given.bad or given.forget):
            raise UsageError("Give ids in `good` or `bad`, or else `forget`.")

        def judge(searcher: CachedSearcher) -> dict[str, Any]:
            if searcher.backend.is_remote:
                raise UsageError(
                    "This server runs from a bundle, whose verdicts are its index's. "
                    "Run `clad-search feedback` there, and then `bundle`."
                )
            give_feedback(searcher.backend, given.source, given.good, given.bad, given.forget)
            return _verdicts(searcher, given.source)

        return await self._service.for_owner(judge)

    async def verdicts(
        self,
        source: Annotated[Id | None, Query(description="Only this document's.")] = None,
    ) -> dict[str, Any]:
        """The verdicts that stand."""
        return await self._service.for_owner(lambda searcher: _verdicts(searcher, source))

    async def status(self) -> dict[str, Any]:
        """Whether the lists are working: their use, the models, and what readers do not find."""

        def read(searcher: CachedSearcher) -> dict[str, Any]:
            with searcher.backend.log_folder() as folder:
                return status(searcher, folder)

        return await self._service.for_owner(read)

    async def setup(
        self,
        page: Annotated[Id | None, Query(description="An address on your site.")] = None,
    ) -> dict[str, Any]:
        """What the box needs of this server, and which document it would take a page for."""
        document = None
        if page is not None:
            with suppress(UnknownDocumentError):
                document = await self._service.for_owner(
                    lambda searcher: searcher.documents.named(
                        searcher.documents.row_at(page, Access.OWNER)
                    )
                )
        return {
            "origins": sorted(origin.decode() for origin in self._rules.origins),
            "box_is_open": self._rules.token is None or bool(self._rules.open_routes),
            "document": document,
        }


def _verdicts(searcher: CachedSearcher, source: str | None) -> dict[str, Any]:
    return {
        "verdicts": [each._asdict() for each in list_verdicts(searcher.backend, source)],
        "warnings": hidden(searcher.backend, source) if source else [],
    }
