"""The manual names every command and option, and its pages can be reached by links that work."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from clad_search.cli.app import app

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PAGES = {
    path: path.read_text("utf-8")
    for path in [README, ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]
    if not path.is_relative_to(ROOT / "docs" / "tutorial")
}
COMMANDS = get_command(app).commands


def without_code_blocks(page):
    return re.sub(r"```.*?```", "", PAGES.get(page, ""), flags=re.DOTALL)


def links(page):
    """Each of a page's links within the repository, as a path and an anchor."""
    prose = re.sub(r"`[^`]*`", "", without_code_blocks(page))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    titles = re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    assert name in anchors(ROOT / "docs" / "reference" / "commands.md")
    manual = "".join(PAGES.values())
    flags = [(p.secondary_opts or p.opts)[0] for p in COMMANDS[name].params]
    assert [f for f in flags if f[0] == "-" and not re.search(rf"{f}(?![\w-])", manual)] == []


def test_links_lead_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {README} - {target for target, _ in links(README)} == set()


def test_nothing_says_to_install_this_package_from_pypi():
    texts = PAGES | {path: path.read_text("utf-8") for path in ROOT.glob("clad_search/**/*.py")}
    by_name = re.compile(r"clad[-_]search\[|(pipx?|uv \w+) install( -\S+)* ['\"]?clad[-_]search")
    assert [path.name for path, text in texts.items() if by_name.search(text)] == []
