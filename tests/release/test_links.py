"""Every relative link in the Markdown files leads to a file, and to a heading that it has."""

import re
import subprocess
from collections import Counter
from urllib.parse import unquote

import pytest
from pages import FENCED_BLOCK, HEADING, ROOT

# These find the targets of inline links, of link definitions, and of HTML's links and images.
LINKS = r"\]\(<?([^\s)>]+)", r"^\[[^\]]+\]: +(\S+)", r'\b(?:href|src|srcset)="([^"]+)"'


def without_fenced_blocks(text):
    return re.sub(FENCED_BLOCK, "", text, flags=re.M)


def anchors_in(text):
    """Returns the anchors that GitHub gives the headings, and those that HTML defines.

    GitHub takes a heading's visible text in lower case, drops its punctuation other than hyphens
    and underscores, and turns each space into a hyphen. Repeats get -1, -2 and so on.
    """
    text = without_fenced_blocks(text)
    anchors, seen = set(re.findall(r'<\w+ (?:id|name)="([^"]+)"', text)), Counter()
    for heading in re.findall(HEADING, text, re.M):
        visible = re.sub(r"\]\([^)]*\)", "", heading).strip()
        anchor = re.sub(r"[^\w\- ]", "", visible.lower()).replace(" ", "-")
        anchors.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def relative_links_in(text):
    prose = re.sub(r"`[^`\n]*`", "", without_fenced_blocks(text))
    links = [link for pattern in LINKS for link in re.findall(pattern, prose, re.M)]
    return [link for link in links if not re.match(r"[a-z]+:", link)]


def broken_links(page, files):
    """Returns the page's links that lead to none of `files` or their folders, or to no anchor."""
    targets = {*files, *(folder for file in files for folder in file.parents)}
    broken = []
    for link in relative_links_in(page.read_text()):
        path, _, anchor = unquote(link).partition("#")
        target = (page.parent / path).resolve() if path else page
        needs_anchor = anchor and target.suffix == ".md"
        if target not in targets or (needs_anchor and anchor not in anchors_in(target.read_text())):
            broken.append(link)
    return broken


def test_broken_links_are_told_from_good_ones(tmp_path):
    page, other = tmp_path.resolve() / "page.md", tmp_path.resolve() / "other.md"
    other.write_text("# 360° photos\n## What `--seed` does\n## Again\n## Again\n```\n# Code\n```\n")
    good = ["#top", ".", "other.md#360-photos", "other.md#what---seed-does", "other.md#again-1"]
    bad = ["#bottom", "gone.md", "other.md#again-2", "other.md#code"]
    links = "".join(f"[`text`]({link})\n" for link in good + bad)
    page.write_text(f'# Top\n{links}`[in code](gone.md)` <img src="gone.png">\n')
    assert broken_links(page, [page, other]) == [*bad, "gone.png"]


def test_every_link_resolves():
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    files = [ROOT / name for name in listed.split("\0") if (ROOT / name).is_file()]
    pages = [file for file in files if file.suffix == ".md"]
    broken = [
        f"{page.relative_to(ROOT)}: {link}" for page in pages for link in broken_links(page, files)
    ]
    assert pages and not broken, "\n".join(broken)
