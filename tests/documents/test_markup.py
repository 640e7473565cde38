"""The markup that is stripped by our own parsers: RTF, rST, AsciiDoc, Org, LaTeX and subtitles."""

import base64
import binascii
import random

import pytest

from clad_search.records import Document

NOISE = random.Random(0).randbytes(450)
UUENCODED = b"".join(binascii.b2a_uu(NOISE[n : n + 45]) for n in range(0, 450, 45)).decode()


def words(document):
    return " ".join(document.text.split())


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (b"\\mac caf\\'8e\\\nnoir", "café noir"),
        (rb"{\fonttbl\f0\fcharset77 A;\f1\fcharset128 B;}\f0 \'8e \f1 \'93\'8c\'8b\'9e", "é 東京"),
        (rb"{\fonttbl{\f0\fcharset128 B;}}\f0 \'83A", "ア"),
        (b"\\ansicpg1251 \xec\xee\xf0\xe5", "море"),
        ("\\ansicpg1252 café".encode(), "café"),
        (rb"\uc0\u233 t\uc2\u233\'3f\'3f!", "été!"),
        (rb"a{\*\footnote note}b{\header page}{\deleted gone}", "ab note"),
        (rb"{\shp{\*\shpinst{\sp{\sn x}{\sv 1}}{\shptxt box}}{\shprslt old}}", "box"),
        (rb"{\upr{?}{\*\ud{\u1103?}}}", "я"),
        (rb"high\cell low\cell\row {\listtext 1.}\{x\}", "high low {x}"),
        (rb"{\b\*\cs3\i mid} {\*\cs3 first} {\ul\*\novel word}", "mid first word"),
        (b"{\r\n\\*\\novel hidden}{\\stylesheet{\\*\\cs3 Strong;}}shown", "shown"),
        (rb"{\field{\*\fldinst PAGE}{\*\fldrslt seven}}", "seven"),
        (rb"early} late", "early late"),
    ],
)
def test_rtf_from_any_writer(read, body, text):
    assert words(read("a.rtf", rb"{\rtf1" + body + b"}")) == text


def test_rtf_keeps_the_text_between_links(read):
    link = r'{\field{\*\fldinst HYPERLINK "%s" }{\fldrslt {\ul one}}} two '
    document = read("a.rtf", r"{\rtf1 " + link % "a" + link % "b" + "}")
    assert (document.text, document.links) == ("one two one two", ("a", "b"))


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (":math:`a < b` holds for :class:`Vec<T>` too", "a < b holds for Vec<T> too"),
        ("a ``wrapped\nliteral`` and ``another`` one", "a wrapped literal and another one"),
        ("a stray `tick\n\nand `this <b.html>`_ too", "a stray `tick and this too"),
        ("read|write|run", "read|write|run"),
    ],
)
def test_inline_rst_fuses_no_words(read, source, text):
    assert words(read("a.rst", source)) == text


def test_a_header_gives_the_title_and_metadata(read):
    source = "Title: Tide tables\nAuthor: Ann,\n   Bob\n\nAbstract\n========\n\nHigh."
    metadata = {"Author": "Ann, Bob"}
    assert read("a.rst", source) == Document("a.rst", "Abstract\n\nHigh.", "Tide tables", metadata)
    assert read("a.txt", source) == Document("a.txt", source, "Tide tables", metadata)
    assert read("a.txt", "From: Ann\nSubject: Tides\n\nHigh.").title == "Tides"


def test_asciidoc(read):
    source = """\
////
A licence.
////
// A comment.
[[top]]
= The {body} tides
:keywords: sea, moon
:port: Brest

NOTE: At {port}, see xref:moon.adoc[the moon] and https://example.com/[charts].
image::tide.png[]

[source,c]
----
// code
----
"""
    document = read("a.adoc", ":body: lunar\n" + source)
    assert words(document) == "The lunar tides NOTE: At Brest, see the moon and charts. // code"
    assert (document.title, document.metadata["tags"]) == ("The lunar tides", ["sea", "moon"])
    assert document.links == ("moon.adoc", "https://example.com/")


def test_org(read):
    source = """\
:PROPERTIES:
:ID: 12ab
:END:
#+TITLE: Tides
#+filetags: :sea:
#+OPTIONS: toc:nil
# A comment.
* TODO Measure [[file:moon.org::*Mass][the moon]]  :sky:
SCHEDULED: <2024-05-01>
#+begin_comment
An aside.
#+end_comment
#+BEGIN_SRC sh
# code
#+END_SRC
"""
    assert read("a.org", source) == Document(
        "a.org", "Measure the moon\n\n# code", "Tides", {"tags": ["sea", "sky"]}, ("moon.org",)
    )


def test_latex(read):
    source = r"""\documentclass[a4paper]{article}\usepackage{url}
\title{The \emph{Tides}}\author{Zo\"e \and Fran\c{c}ois\thanks{Funded.}}
\begin{document}\maketitle % A comment.
\section{Causes}\label{sec:causes}
Stra\ss e, caf\'{e} and \textbf{m}oon~\cite[p.~3]{key} pull 5\%\footnote{Or more.}
\begin{tabular}{ll} high & low \\ \end{tabular}\includegraphics[width=3cm]{tide.png}
\href{https://example.com/}{charts} \verb|a%b| \begin{verbatim}c % d\end{verbatim}
\end{document} Scraps."""
    document = read("a.tex", source)
    assert (
        words(document) == "Causes Straße, café and moon pull 5% Or more. high low charts a%b c % d"
    )
    assert (document.title, document.metadata) == ("The Tides", {"author": "Zoë, François"})
    assert document.links == ("https://example.com/",)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\n<i>High</i>\n\n2\n0:0:3,0 --> 0:0:4,0\n1984"),
        (
            "a.vtt",
            "WEBVTT\nKind: captions\n\nNOTE aside\n\nintro\n00:01.000 --> 00:02.000 line:0\n"
            "<v Ann>High\n\n00:02.000 --> 00:03.000\nHigh\n<00:02.500>1984",
        ),
        ("a.sbv", "0:00:01.000,0:00:02.000\nHigh\n\n0:00:03.000,0:00:04.000\n1984"),
        ("a.ass", "[Events]\nDialogue: 0,0:00:01.00,0:00:02.00,Main,,0,0,0,,{\\i1}High\\N1984"),
    ],
)
def test_subtitles(read, name, source):
    assert words(read(name, source)) == "High 1984"


@pytest.mark.parametrize(
    ("data", "left"),
    [
        (base64.encodebytes(NOISE[:-1]).decode(), ""),
        (base64.encodebytes(NOISE).decode(), ""),
        ("data:image/png;base64,iVBORw0K", ""),
        (f"begin 644 tide.gif\n{UUENCODED}`\nend", "tide.gif "),
        ("GATTACA" * 30, "GATTACA" * 30 + " "),
    ],
    ids=["padded", "unpadded", "url", "uuencoded", "gene"],
)
def test_encoded_attachments_are_not_words(read, data, left):
    assert words(read("a.txt", f"Before\n\n{data}\n\nafter")) == f"Before {left}after"


def test_a_pile_of_marks_is_cut_short(read):
    assert len(read("a.txt", "x" + "\u0301\u0316" * 5000 + " y").text) == 103
