"""Holds the figures of docs/hard-scenes.md on the quickest of its sets."""

import subprocess
import sys
from pathlib import Path

import pytest

import tiepoint as tp

BENCH = Path(__file__).parents[2] / "bench" / "hard_scenes.py"


# With the second seed, the first poses form a ring that is bent at its two weakest links.
@pytest.mark.parametrize("seed", [0, 32])
def test_a_plaster_figure_under_a_long_lens_is_placed_whole(program, data, tmp_path, seed):
    words = [BENCH, data, tmp_path, "--program", program, "--only", "dino"]
    words.append(f"--options=--seed={seed}")
    _, *printed = subprocess.check_output([sys.executable, *words], text=True).split()
    figures = {name: float(value) for name, value in (word.split("=") for word in printed)}
    assert figures["good_pairs"] >= 38 and figures["false_pairs"] <= 1
    assert figures["placed"] == 16 and figures["largest_rotation_error"] < 2
    # The rotations of a long lens's pairs are too loose to reject any by.
    assert not tp.info(tmp_path / "dino.db")["pairs_rejected"].get("contradicts_the_view_graph")
