"""Where a document lives on the owner's site, by the template of `serve --link`."""

import re
from urllib.parse import quote, urlsplit

from clad_search.addresses.urls import is_download, is_web_address, path_fields
from clad_search.errors import UsageError

_FIELD = re.compile(r"\{(id|stem|page)\}")


class LinkTemplate:
    """Makes documents' URLs from a template.

    For the id `notes/moss.md`, `{stem}` is `notes/moss` and `{page}` is `notes/moss/`.
    """

    def __init__(self, template: str | None) -> None:
        if template and not (is_web_address(template) and _FIELD.search(template)):
            raise UsageError(
                "--link takes an address with {id}, {stem} or {page} in it, "
                "such as https://example.org/{stem}.html."
            )
        self._template = template
        self.base = urlsplit((template or "").partition("{")[0]).path.rpartition("/")[0] + "/"
        """The path on the site under which the documents are."""

    def url(self, id: str, own: object = None, indexed: str | None = None) -> str | None:
        """Return a document's URL, if it has one. With no template, that is the `indexed` one.

        `own`, the `url` of its metadata, may be a script, so only a web address is taken.
        """
        if indexed and not self._template:
            return indexed
        if is_web_address(own):
            return own
        if id.lower().startswith(("http://", "https://")):
            return id
        if not (template := self._template):
            return None
        if is_download(id) and "{id}" not in template:
            template = template.partition("{")[0] + "{id}"
        fields = path_fields(id)
        return _FIELD.sub(lambda field: quote(fields[field[1]], errors="replace"), template)
