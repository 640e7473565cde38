"""Email: single messages, mbox files, and web pages saved as MIME. Attachments are not read."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime
from pathlib import Path

from clad_search.documents.content import Content, as_text, first_meaningful, present, tidy
from clad_search.documents.formats.html import page_content
from clad_search.documents.formats.html_text import fragment_content
from clad_search.errors import UnreadableError
from clad_search.util.io import decode, wide_encoding

_HEADER = re.compile(rb"[!-9;-~]+:")
_SEPARATOR = re.compile(rb"(?:\xef\xbb\xbf)?From (?:.*\d:\d\d|\S*\s*$)")
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
# A run is cut at 100 words, as `decode_header` takes time in the square of their number.
_ENCODED_WORDS = re.compile(
    r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+(?==\?))?){1,100}", re.I | re.ASCII
)
_SMIME = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_TEXT_TYPES = ("text/plain", "text/html", "text/markdown", "text/enriched")
_ENCODED_MESSAGE = "application/x-encoded-message"


class _Part(Message):
    def get_content_type(self) -> str:
        """Keep the parser out of an encoded message, which it would split before decoding it."""
        kind, encoding = super().get_content_type(), self.get("content-transfer-encoding", "")
        is_encoded = str(encoding).lower() in ("base64", "quoted-printable")
        return _ENCODED_MESSAGE if is_encoded and kind.startswith("message/") else kind


def read_eml(path: Path) -> Content:
    message = _message(path.read_bytes())
    kind = message.get_content_type()
    if kind == "multipart/encrypted" or (kind in _SMIME and _signed_message(message) is None):
        raise UnreadableError("encrypted")
    return _content(message)


def read_mhtml(path: Path) -> Content:
    return mhtml_content(path.read_bytes())


def mhtml_content(data: bytes) -> Content:
    """Read the first page of a MIME archive. The later ones are its frames."""
    message = _message(data)
    page = next((part for part in message.walk() if part.get_content_type() == "text/html"), None)
    if page is None:
        return _content(message)
    content = page_content(as_text(_payload(page), page.get_content_charset()), formatted=True)
    content.title = first_meaningful(content.title, _header(message, "subject"))
    return content


def _message(data: bytes) -> Message:
    if wide_encoding(data):
        data = decode(data).encode()
    message = message_from_bytes(data.lstrip(b"\xef\xbb\xbf\r\n"), _Part)
    if not message.keys():
        raise UnreadableError("not an email or a saved page: it has no headers")
    return message


def read_mbox(path: Path) -> list[Content]:
    contents = []
    seen: Counter[str] = Counter()
    for data in _split_mailbox(path):
        message = message_from_bytes(_ESCAPED_FROM.sub(rb"\1", data), _Part)
        content = _content(message)
        name = _stable_name(message, content.text)
        seen[name] += 1
        content.part = name if seen[name] == 1 else f"{name}-{seen[name]}"
        contents.append(content)
    if not contents:
        raise UnreadableError('not an mbox file: no message starts with a "From " line')
    return contents


def _stable_name(message: Message, text: str) -> str:
    """Name a message by neither its place in the file nor its flags, since both change."""
    identity = _header(message, "message-id")
    if not identity:
        headers = (_header(message, name) for name in ("from", "date", "subject"))
        identity = " ".join(tidy(" ".join([*headers, text])).split())
    return hashlib.sha256(identity.encode("utf-8", "replace")).hexdigest()[:12]


def _split_mailbox(path: Path) -> Iterator[bytes]:
    """Unlike `mailbox.mbox`, this does not cut a message at a sentence that starts with "From"."""
    with path.open("rb") as raw:
        wide = wide_encoding(raw.read(4096))
    lines: list[bytes] = []
    started = False
    # Latin-1 hands the bytes on unchanged, as each message has its own encoding.
    with path.open(encoding=wide or "latin-1", errors="replace") as file:
        for line in (line.encode("utf-8" if wide else "latin-1") for line in file):
            if lines and _SEPARATOR.match(lines[-1]) and _HEADER.match(line):
                if started:
                    yield b"".join(lines[:-1])
                lines, started = [], True
            lines.append(line)
    if started:
        yield b"".join(lines)


def _content(message: Message) -> Content:
    bodies = list(_bodies(message))
    date = None
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(_header(message, "date")).isoformat()
    return Content(
        text="\n\n".join(body.text for body in bodies),
        title=_header(message, "subject"),
        metadata=present(**{name: _header(message, name) for name in ("from", "to")}, date=date),
        links=[link for body in bodies for link in body.links],
    )


def _bodies(part: Message) -> Iterator[Content]:
    kind = part.get_content_type()
    if part.is_multipart():
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        found = [list(_bodies(child)) for child in children]
        if kind == "multipart/alternative":
            # The last is the fullest; the first is sometimes only "view this in your browser".
            found = [bodies for bodies in found if any(b.text.strip() for b in bodies)][-1:]
        for bodies in found:
            yield from bodies
    elif kind == _ENCODED_MESSAGE:
        yield from _bodies(message_from_bytes(_payload(part), _Part))
    elif kind in _SMIME:
        if (signed := _signed_message(part)) is not None:
            yield from _bodies(signed)
    elif part.get_content_disposition() == "attachment":
        return
    elif kind == "text/html":
        yield fragment_content(decode(_payload(part), part.get_content_charset()))
    # A multipart message whose boundary is missing has all its text in one piece.
    elif kind in _TEXT_TYPES or kind.startswith("multipart/"):
        text = decode(_payload(part), part.get_content_charset())
        if str(part.get_param("format")).lower() == "flowed":
            text = _unflowed(text, delete_space=str(part.get_param("delsp")).lower() == "yes")
        yield Content(text)


def _payload(part: Message) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _signed_message(part: Message) -> Message | None:
    """Return the message within an S/MIME signature, or None if it is encrypted or damaged."""
    from asn1crypto.cms import ContentInfo

    try:
        inner = ContentInfo.load(_payload(part))["content"]["encap_content_info"]["content"].native
    except (ValueError, TypeError, KeyError):
        return None
    return message_from_bytes(inner, _Part) if isinstance(inner, bytes) else None


def _unflowed(text: str, delete_space: bool) -> str:
    """Join the lines that the sender wrapped (RFC 3676), which may be in the middle of a word."""
    pieces = []
    open_depth = None  # This is the quote depth of a paragraph that the last line left open.
    for line in text.splitlines():
        words = line.lstrip(">")
        depth, words = len(line) - len(words), words.removeprefix(" ")
        if depth != open_depth:
            pieces.append("\n" + ">" * depth + " " * bool(depth))
        open_depth = depth if words.endswith(" ") and words != "-- " else None
        pieces.append(words[:-1] if delete_space and open_depth is not None else words)
    return "".join(pieces)


def _header(message: Message, name: str) -> str:
    # `email.policy.default` raises on some malformed addresses, and trusts a charset's label:
    # it garbles the GBK that is commonly sent as GB2312.
    raw = next((value for key, value in message.raw_items() if key.lower() == name), "")
    text = decode(raw.encode("utf-8", "surrogateescape"), message.get_content_charset())
    return _ENCODED_WORDS.sub(_decode_words, " ".join(text.split())).strip()


def _decode_words(found: re.Match[str]) -> str:
    try:
        parts = decode_header(found[0])
    except HeaderParseError:
        return found[0]
    return "".join(
        decode(part, label) if isinstance(part, bytes) else part for part, label in parts
    )
