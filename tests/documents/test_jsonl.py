import gzip
import json

import pytest

from clad_search.documents.jsonl import JsonLines
from clad_search.errors import CladError
from clad_search.records import Document

TEXT = "Nous avons goûté une crème brûlée après le dîner."
LINES = (
    f'{{"id": "a", "title": "Café", "text": "{TEXT}", "year": 2020, "links": ["7"]}}\n'
    '{"id": 7, "text": null}\n'
)
DOCUMENTS = [Document("a", TEXT, "Café", {"year": 2020}, ("7",)), Document("7", "")]


def read_jsonl(path):
    lines = JsonLines(path)
    return map(lines.document, lines)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n  \n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_however_it_was_saved(save, encoding, newline, pack):
    path = save("a.jsonl", pack(LINES.replace("\n", newline).encode(encoding)))
    assert list(read_jsonl(path)) == DOCUMENTS


@pytest.mark.parametrize(
    ("line", "document"),
    [
        (r'{"id": "a", "text": "\ud83d \ud83d\ude00"}', Document("a", "\ufffd 😀")),
        (r'{"id": "a", "text": "\u001b[32mgreen\u001b[0m\u0000"}', Document("a", "green")),
        ('{"id": "a", "text": "x\u2028y\tz"}', Document("a", "x\u2028y\tz")),
        ('{"id": 12.0, "title": 1984, "text": ["a", "b"]}', Document("12", "a\nb", "1984")),
        ('{"id": "a", "text": NaN, "n": 1e999}', Document("a", "", "", {"n": None})),
        ('{"id": "a", "text": "", "links": 3}', Document("a", "", "", {"links": 3})),
    ],
)
def test_untidy_values(save, line, document):
    assert list(read_jsonl(save("a.jsonl", line))) == [document]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "b", "text": "cut', "not valid JSON"),
        ("[", "a JSON array"),
        ('[{"id": "b"}]', "a JSON array"),
        ("3", "not a JSON object"),
        ('{"_id": "b", "text": ""}', 'no "id", only "_id", "text"'),
        ('{"id": "b", "body": ""}', 'no "text", only "id", "body"'),
        ('{"id": null, "text": ""}', '"id" is null'),
        ('{"id": " ", "text": ""}', '"id" is " "'),
        ('{"id": "b", "text": {}}', '"text" is {}'),
        pytest.param('{"a":' * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_malformed_line_is_named(save, line, cause):
    with pytest.raises(CladError, match=r"a\.jsonl, line 4: ") as caught:
        list(read_jsonl(save("a.jsonl", f"{LINES}\n{line}")))
    assert cause in str(caught.value)


def test_truncated_gzip_fails_only_after_streaming_the_start(save):
    lines = "".join(json.dumps({"id": n, "text": str(n**9)}) + "\n" for n in range(20_000))
    documents = read_jsonl(save("a.jsonl.gz", gzip.compress(lines.encode())[:-500]))
    assert next(documents).id == "0"
    with pytest.raises(CladError, match=r"a\.jsonl\.gz, line \d+: the compressed data is cut"):
        list(documents)


def test_a_missing_file(tmp_path):
    with pytest.raises(CladError, match=r"Cannot read .*absent\.jsonl: No such file"):
        list(read_jsonl(tmp_path / "absent.jsonl"))


def test_html_in_a_text_is_read_as_html(save):
    text = (
        '<!-- block --><p style="color:red">Un <a href="b">caf&eacute;</a></p><style>p {}</style>'
    )
    line = json.dumps({"id": "a", "title": "Tea &amp; cake", "text": text, "links": ["c"]})
    assert list(read_jsonl(save("a.jsonl", line))) == [
        Document("a", "Un café", "Tea & cake", {}, ("c", "b"))
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Tea is <strong>hot</strong>.<br>Sip.", "Tea is hot.\nSip."),
        ("<html><nav>Index</nav><p>Tea</p></html>", "Tea"),
        ("Ann <ann@example.com> wrote <b>this</b>", None),
        ("A List<String> in <code>a</code>", None),
        pytest.param("Prose.\n" * 900 + "Write <b>this</b>.", None, id="long prose"),
        ("Close it with `</p>`.", None),
        ("<p> opens a paragraph, and a < b.", None),
    ],
)
def test_only_html_is_read_as_html(save, text, words):
    (document,) = read_jsonl(save("a.jsonl", json.dumps({"id": "a", "text": text})))
    assert document.text == (words or text)


def test_a_line_past_the_limit_is_refused(save, monkeypatch):
    line = json.dumps({"id": "a", "text": "tea"})
    monkeypatch.setattr("clad_search.util.io.LONGEST_LINE", len(line))
    assert len(list(read_jsonl(save("a.jsonl", f"{line}\n{line}")))) == 2
    with pytest.raises(CladError, match="line 2: the line is longer than the limit"):
        list(read_jsonl(save("b.jsonl", f"{line}\n {line}\n")))
