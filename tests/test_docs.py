"""The manual shows only options that exist, and its pages can be reached by links that work."""

import re
from pathlib import Path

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


def code_lines():
    """Each line of code that a hand-written page shows. The changelog also names what has gone."""
    for page in PAGES.keys() - {ROOT / "CHANGELOG.md", ROOT / "docs/reference/commands.md"}:
        blocks = "".join(re.findall(r"```.*?```", PAGES[page], re.DOTALL)).replace("\\\n", " ")
        for line in blocks.splitlines() + re.findall(r"`([^`]+)`", without_code_blocks(page)):
            yield page, " ".join(line.split())


def test_every_flag_that_the_manual_shows_exists():
    """A flag after a command must be that command's own. One on its own may be any command's."""
    flags = {
        name: {"--help", *(flag for each in own.params for flag in each.opts + each.secondary_opts)}
        for name, own in COMMANDS.items()
    }
    # The page on query syntax gives `--verbose` as an example of a word to search for.
    flags[""] = {"--verbose"}.union(*flags.values())
    use = re.compile(rf"(?:(?:^|\bclad-search )({'|'.join(COMMANDS)}) |^(?=--))([^|;&#]*)")
    shown = [
        (page.name, command, flag)
        for page, line in code_lines()
        for command, arguments in use.findall(line)
        for flag in re.findall(r"(?<!\S)--[a-z][\w-]*", arguments)
    ]
    assert {
        ("maintaining.md", "index", "--rebuild"),
        ("maintaining.md", "", "--replace-clicks"),
    } <= set(shown)
    assert [(page, name, flag) for page, name, flag in shown if flag not in flags[name]] == []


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
