"""The manual against the product: its links, its lists, and the output that the tutorial quotes."""

import re
import shlex
import shutil

import pytest
from programs import GPUPROBE, ROOT

DOCS = ROOT / "docs"
PAGES = [
    ROOT / "README.md",
    ROOT / "samples" / "README.md",
    ROOT / "tests" / "recordings" / "README.md",
    *sorted(DOCS.glob("*.md")),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


@pytest.mark.parametrize(
    ("page", "header", "declaration"),
    [
        ("recording.md", "settings.h", r"^ +S\((\w+),"),
        ("format.md", "records.h", r"^ +K\((\w+),"),
    ],
    ids=["settings", "record-kinds"],
)
def test_the_manual_names_all_that_is_declared(page, header, declaration):
    source = (ROOT / "include" / "gpuprobe" / header).read_text()
    declared = re.findall(declaration, source, re.MULTILINE)
    text = (DOCS / page).read_text()
    assert declared and not [name for name in declared if f"`{name}`" not in text]


def test_the_tutorial_quotes_what_its_commands_print(shell):
    """A block with no language holds whole lines of the last command's output, at 100 columns."""
    printed, quotes = "", 0
    for language, block in BLOCK.findall((DOCS / "tutorial.md").read_text()):
        if language == "sh":
            program, *arguments = shlex.split(block)
            if program == "cp":
                shutil.copy(ROOT / arguments[0], shell.folder / arguments[1])
            elif arguments[0] != "run":
                printed = shell.run(GPUPROBE.with_name(program), *arguments, COLUMNS=100).out
        elif not language:
            stale = [line for line in block.splitlines() if line not in ["", *printed.splitlines()]]
            assert not stale, f"docs/tutorial.md must quote from:\n{printed}"
            quotes += 1
    assert quotes


def test_the_readme_quotes_a_real_report(shell):
    trace = ROOT / "tests" / "recordings" / "predictions" / "trainer_reviews.zst"
    printed = shell.run(GPUPROBE, "dump", trace, COLUMNS=100).out
    blocks = BLOCK.findall((ROOT / "README.md").read_text())
    (block,) = (block for language, block in blocks if not language)
    assert set(block.splitlines()) <= {"", *printed.splitlines()}, printed
