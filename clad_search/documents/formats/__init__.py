"""The readers of file formats. Each is imported only when such a file is read.

To add a format, write one module in this folder, with a function from a path to a `Content` (or to
a list of them, each with a `part`, if a file holds several documents):

    def read_verse(path: Path) -> Content:
        title, _, text = load_text(path).partition("\\n")
        return Content(text, title)

Then add one line to `_SUFFIXES` below, naming the format, the module and the function:

    Format("verse", "verse", "read_verse"): ".verse",

`documents.files.read_file` checks the size, tidies the text, and reports any exception as a damaged
file. Raise `UnreadableError` to give a better reason. To keep headings and structure, write HTML
and return `html_structure.written_content` of it.
"""

from typing import NamedTuple

READER_VERSION = 3
"""Raise this when the same file would yield another document; `index` then reads all again."""

MB = 1_000_000
MAX_TEXT_BYTES = 100 * MB
MAX_CONTAINER_BYTES = 2000 * MB
"""The limit for formats that are mostly pictures or attachments, which are never all loaded."""
MAX_UNPACKED_BYTES = 250 * MB
"""The limit for the parts of an archive that hold text."""


class Format(NamedTuple):
    """`function` in `module` takes a path and returns a `Content`, or a list of them."""

    name: str
    module: str
    function: str
    max_bytes: int = MAX_TEXT_BYTES
    title_suffices: bool = False
    """Whether a title with no text is a document, and not a sign that the text was missed."""


def _container(name: str, module: str, function: str) -> Format:
    return Format(name, module, function, MAX_CONTAINER_BYTES)


TEXT = Format("text", "plain", "read_text")
_SUFFIXES = {
    TEXT: ".txt .text",
    Format("CSV", "plain", "read_table"): ".csv .tsv",
    Format("Markdown", "markdown", "read_markdown", title_suffices=True): (
        ".md .markdown .mdown .mkd .mdx .qmd .rmd"
    ),
    Format("notebook", "markdown", "read_notebook"): ".ipynb",
    Format("reStructuredText", "rst", "read_rst", title_suffices=True): ".rst .rest",
    Format("AsciiDoc", "asciidoc", "read_asciidoc", title_suffices=True): ".adoc .asciidoc",
    Format("Org", "org", "read_org", title_suffices=True): ".org",
    Format("LaTeX", "latex", "read_latex"): ".tex .ltx .latex",
    Format("subtitle", "plain", "read_subtitles"): ".srt .vtt .sbv .ass .ssa",
    Format("HTML", "html", "read_html"): ".html .htm .xhtml",
    Format("MHTML", "mail", "read_mhtml"): ".mhtml .mht",
    Format("RTF", "rtf", "read_rtf"): ".rtf",
    Format("email", "mail", "read_eml", title_suffices=True): ".eml",
    Format("mbox", "mail", "read_mbox", MAX_CONTAINER_BYTES, title_suffices=True): ".mbox .mbx",
    _container("PDF", "pdf", "read_pdf"): ".pdf",
    _container("Word", "office", "read_docx"): ".docx .docm .dotx .dotm",
    _container("PowerPoint", "office", "read_pptx"): ".pptx .pptm .ppsx .ppsm .potx .potm",
    _container("Excel", "excel", "read_workbook"): ".xlsx .xlsm .xlsb .xls .xltx .xltm .xlt",
    _container("OpenDocument", "opendocument", "read_odf"): ".odt .odp .ods .odg .ott .otp .ots",
    _container("EPUB", "epub", "read_epub"): ".epub",
}
FORMATS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

SAVE_AS = {
    **dict.fromkeys([".doc", ".dot", ".wps", ".wpd", ".pages"], ".docx"),
    **dict.fromkeys([".ppt", ".pps"], ".pptx"),
    ".numbers": ".xlsx",
    ".msg": ".eml",
}
"""For documents that have no reader, this gives the format to save them in."""
