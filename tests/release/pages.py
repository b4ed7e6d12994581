"""Reads the manual's Markdown, and follows a page's commands as its reader would.

A fenced `sh` block holds commands, and a `text` block holds lines that they print. A block of
commands that starts with the comment "# Needs" calls for an outside program, and is not run.
"""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
FENCED_BLOCK = r"^ *```(?P<language>\w*)\n(?P<body>(?s:.*?))^ *```$"
HEADING = r"^#+ +(?P<heading>.+)$"


class Block(NamedTuple):
    heading: str
    language: str
    body: str


def blocks_of(page):
    """Returns the page's fenced blocks, each with the last heading above it."""
    blocks, heading = [], ""
    for found in re.finditer(f"{FENCED_BLOCK}|{HEADING}", page.read_text(), re.M):
        if found["heading"]:
            heading = found["heading"]
        else:
            blocks.append(Block(heading, found["language"], found["body"]))
    return blocks


def wording_of(line):
    """Blanks every word with a digit, since figures and file names depend on the photos."""
    return " ".join(re.sub(r"\S*\d\S*", "#", line).split())


class Reader:
    """Follows one page in a folder, with a build's programs on the PATH."""

    def __init__(self, page, folder, build):
        self.blocks = blocks_of(page)
        self.folder = folder
        self.followed = set()
        # The pages show what the CPU prints.
        self.environment = os.environ | {
            "PATH": f"{build}{os.pathsep}{os.environ['PATH']}",
            "CUDA_VISIBLE_DEVICES": "",
        }

    def block(self, language):
        """Returns the page's only block in this language, such as a file that it shows."""
        (body,) = (block.body for block in self.blocks if block.language == language)
        return body

    def commands(self):
        return [
            block
            for block in self.blocks
            if block.language == "sh" and not block.body.startswith("# Needs")
        ]

    def follow(self, *headings):
        """Runs the commands under these headings in one shell, and returns what they print.

        Each must succeed, and they must print the output that the page shows there, apart from
        its figures. A line that the page cuts short with "..." must agree up to that point.
        """
        blocks = [block for block in self.commands() if block.heading in headings]
        assert {block.heading for block in blocks} == set(headings)
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", "".join(block.body for block in blocks)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        self.followed.update(headings)

        printed = [wording_of(line) + "\n" for line in done.stdout.splitlines()]
        for block in self.blocks:
            if block.language == "text" and block.heading in headings:
                for line in block.body.splitlines():
                    start = (wording_of(line) + "\n").removesuffix("...\n")
                    is_printed = any(one.startswith(start) for one in printed)
                    assert is_printed, f"the page shows\n{line}\nbut the output is\n{done.stdout}"
        return done.stdout

    def headings_not_followed(self):
        return {block.heading for block in self.commands()} - self.followed
