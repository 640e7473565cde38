import bz2
import gzip
import io
import lzma
import os

import pytest

from clad_search.util.io import decode, read_lines

FRENCH = "L’été dernier, nous avons goûté une crème brûlée à 5 €."
RUSSIAN = "Вчера вечером мы долго гуляли по старому городу."
JAPANESE = "昨日は名古屋で友達と一緒に昼ご飯を食べました。"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((FRENCH, encoding) for encoding in [*UNICODE, "cp1252"]),
        *((RUSSIAN, encoding) for encoding in ["cp1251", "koi8-r", "cp866", "utf-16-le"]),
        *((JAPANESE, encoding) for encoding in ["cp932", "euc-jp", "iso2022-jp"]),
        ("Wczoraj wieczorem długo spacerowaliśmy wzdłuż rzeki, śpiewając.", "cp1250"),
        ("Χθες το βράδυ περπατήσαμε στην παλιά πόλη.", "cp1253"),
        ("昨天晚上我们在北京的老城区散步了很长时间。", "gbk"),
        ("昨天晚上我們在臺北的老城區散步了很長時間。", "big5"),
        ("어제 저녁에 우리는 서울 시내를 오래 걸었습니다.", "euc-kr"),
        ("We had crème brûlée and a jalapeño for £5.", "cp1252"),
    ],
)
def test_undeclared_encodings(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_declaration_settles_what_a_guess_cannot():
    assert decode(b"\xe4", "windows-1251") == "д"


def test_latin_1_means_its_windows_superset():
    assert decode(FRENCH.encode("cp1252"), "ISO-8859-1") == FRENCH


@pytest.mark.parametrize(
    "label", ["utf-8", "us-ascii", "utf-16", "nonsense", "base64", "idna", "\0"]
)
def test_a_wrong_declaration_is_overruled(label):
    assert decode(FRENCH.encode("cp1252"), label) == FRENCH


def test_valid_utf8_beats_a_stale_declaration():
    assert decode(FRENCH.encode(), "iso-8859-1") == FRENCH


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("encoding", [*UNICODE, "cp1251"])
def test_lines_however_they_were_saved(pack, encoding):
    stream = io.BufferedReader(io.BytesIO(pack(f"a\r\n{RUSSIAN}\rb".encode(encoding))))
    assert list(read_lines(stream)) == ["a\n", f"{RUSSIAN}\n", "b"]
    assert not stream.closed


def test_a_line_is_given_before_the_next_has_arrived():
    source, sink = os.pipe()
    with os.fdopen(source, "rb") as stream, os.fdopen(sink, "wb", buffering=0) as writer:
        writer.write(b"first\n")
        assert next(read_lines(stream)) == "first\n"


def test_a_long_line_comes_in_pieces():
    assert list(read_lines(io.BufferedReader(io.BytesIO(b"abcde")), limit=3)) == ["abc", "de"]
