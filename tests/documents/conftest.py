from json import JSONDecodeError
from zipfile import BadZipFile

import pytest
from lxml.etree import XMLSyntaxError
from pypdfium2 import PdfiumError
from python_calamine import CalamineError

from clad_search.documents.files import read_file
from clad_search.errors import UnreadableError
from clad_search.records import Document

PARSERS_ERRORS = BadZipFile | CalamineError | JSONDecodeError | PdfiumError | XMLSyntaxError


@pytest.fixture
def save(tmp_path):
    def save(name, data=b"words"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return save


@pytest.fixture
def formatted(save):
    def formatted(name, data):
        (document,) = read_file(save(name, data), name)
        return document

    return formatted


@pytest.fixture
def read(formatted):
    """A file's document as `Index.get` gives it, without its headings and HTML."""

    def read(name, data):
        found = formatted(name, data)
        return Document(found.id, found.text, found.title, found.metadata, found.links)

    return read


@pytest.fixture
def refusal(save, capfd):
    """Why a file is refused. Nothing may be printed on the way."""

    def refusal(name, data):
        with pytest.raises(UnreadableError) as caught:
            read_file(save(name, data), name)
        assert capfd.readouterr() == ("", "")
        # Any exception is reported as damage, so a bug of ours shows only in the cause.
        assert isinstance(caught.value.__cause__, PARSERS_ERRORS | None), caught.value.__cause__
        return str(caught.value)

    return refusal
