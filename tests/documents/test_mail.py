import base64
import quopri
from email.message import EmailMessage

import pytest
from asn1crypto.cms import ContentInfo

from clad_search.documents.files import read_file
from clad_search.records import Document

SEPARATOR = "From ann@example.com Mon Jan  1 10:00:00 2024\n"
FIRST = (
    f"{SEPARATOR}Message-ID: <1@example.com>\nSubject: Tides\n\nHigh.\n\nFrom noon on\nat: sea\n\n"
)
SECOND = f"{SEPARATOR}Subject: Café\n\n>From Paris.\n\n"


def test_a_message_is_read_once_and_without_attachments(read):
    message = EmailMessage()
    message["Subject"] = "Crème brûlée, " * 5 + "again"
    message["From"] = "Zoë <zoe@example.com>"
    message["Date"] = "Mon, 01 Jan 2024 10:00:00 +0100"
    message.set_content("View this in a browser")
    page = '<p>Un <a href="https://example.com/">café</a></p>'
    message.add_alternative(page, subtype="html", charset="latin-1", cte="base64")
    message.add_attachment("attached words", filename="a.txt")
    assert read("a.eml", message.as_bytes()) == Document(
        "a.eml",
        "Un café",
        "Crème brûlée, " * 5 + "again",
        {"from": "Zoë <zoe@example.com>", "date": "2024-01-01T10:00:00+01:00"},
        ("https://example.com/",),
    )


@pytest.mark.parametrize(
    ("encoding", "encode"),
    [("8bit", bytes), ("BASE64", base64.encodebytes), ("quoted-printable", quopri.encodestring)],
)
def test_an_attached_message_is_read_however_it_is_encoded(read, encoding, encode):
    inner = f"Subject: {'Tides ' * 20}\nContent-Type: text/html; charset=utf-8\n\n<p>Marée basse"
    outer = (
        "Content-Type: multipart/mixed; boundary=x\n\n--x\n\nSee below.\n--x\n"
        f"Content-Type: message/rfc822\nContent-Transfer-Encoding: {encoding}\n\n"
    )
    data = outer.encode() + encode(inner.encode()) + b"\n--x--\n"
    assert read("a.eml", data).text == "See below.\n\nMarée basse"


def test_malformed_headers_do_not_lose_the_message(read):
    raw = b"Subject: caf\xe9 =?x?q?noir?=\nFrom: <\nDate: soon\nContent-Type: text/plain; charset="
    expected = Document("a.eml", "words", "café noir", {"from": "<"})
    assert read("a.eml", raw + b"latin1\n\nwords") == expected
    assert read("a.eml", raw + b"x\n\nwords").text == "words"


def test_encrypted_mail(refusal):
    assert refusal("a.eml", "Content-Type: application/pkcs7-mime\n\nMIAG") == "encrypted"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_mailbox_gives_a_document_for_each_message(save, encoding, newline):
    path = save("a.mbox", (FIRST + SECOND).replace("\n", newline).encode(encoding))
    assert [(d.title, d.text) for d in read_file(path, "a.mbox")] == [
        ("Tides", "High.\n\nFrom noon on\nat: sea"),
        ("Café", "From Paris."),
    ]


def test_message_ids_survive_reordering_and_flags_and_stay_unique(save):
    def ids(mailbox):
        return [document.id for document in read_file(save("a.mbox", mailbox), "a.mbox")]

    first, second = ids(FIRST + SECOND)
    assert first.startswith("a.mbox#")
    flagged = (SECOND + FIRST + FIRST).replace("Subject:", "Status: RO\nSubject:")
    assert ids(flagged) == [second, first, f"{first}-2"]


@pytest.mark.parametrize(
    ("parameters", "body", "text"),
    [
        ("delsp=yes", "photo \nsynthesis\n> a  \n> b\n-- \nAnn", "photosynthesis\n> a b\n--\nAnn"),
        ("delsp=no", "high \ntide\n From noon \n> quoted", "high tide\nFrom noon\n> quoted"),
    ],
)
def test_flowed_lines_are_joined(read, parameters, body, text):
    header = f"Content-Type: text/plain; format=Flowed; {parameters}"
    assert read("a.eml", f"{header}\n\n{body}").text == text


def test_signed_mail_gives_its_words_and_not_its_signature(read):
    inner = b"Content-Type: text/plain\r\n\r\nHigh tide."
    signed = {
        "version": "v1",
        "digest_algorithms": [],
        "encap_content_info": {"content_type": "data", "content": inner},
        "signer_infos": [],
    }
    opaque = EmailMessage()
    envelope = ContentInfo({"content_type": "signed_data", "content": signed}).dump()
    opaque.set_content(envelope, "application", "pkcs7-mime", filename="smime.p7m")
    detached = (
        b"Content-Type: multipart/signed; boundary=b\n\n--b\n" + inner + b"\n--b\n"
        b"Content-Type: application/pgp-signature\n\niQEz\n--b--"
    )
    inline = (
        "Subject: a\n\n-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nHigh tide.\n"
        "-----BEGIN PGP SIGNATURE-----\nVersion: 2\n\niQEz+/\n=ab12\n-----END PGP SIGNATURE-----\n"
    )
    for message in (opaque.as_bytes(), detached, inline):
        assert read("a.eml", message).text == "High tide."


def test_a_missing_boundary_does_not_lose_the_body(read):
    assert read("a.eml", "Content-Type: multipart/mixed; boundary=b\n\nwords").text == "words"


def test_a_saved_page_is_read_as_a_page(read):
    saved = EmailMessage()
    saved["Subject"] = "Tides"
    saved.set_content("<nav>Index</nav><p>Un café</p>", "html", cte="quoted-printable")
    saved.add_related("<p>Advert</p>", "html")
    saved.add_related("p {}", "css")
    assert read("a.mhtml", saved.as_bytes()) == Document("a.mhtml", "Un café", "Tides")
