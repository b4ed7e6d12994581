"""Lists the flags and JSON keys of a build, which the manual must describe."""

import json
import re
import shutil
import subprocess

from PIL import Image

# Objects whose keys are data, and not names.
OPEN_OBJECTS = {"stages", "options", "pairs_rejected", "images_by_feature_type"}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def flags(program):
    for command in re.findall(r"^  tiepoint (\w+)", output_of(program, "--help"), re.M):
        yield from re.findall(
            r"^  (?:-h \[ )?(--[\w-]+)", output_of(program, command, "--help"), re.M
        )


def keys_in(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'*' if path in OPEN_OBJECTS else key}".lstrip(".")
            yield inner
            yield from keys_in(item, inner)


def json_keys(build, scratch):
    """From a folder that fills every list."""
    render = [build / "tiepoint-render", scratch, "--images=4", "--width=320"]
    subprocess.run(render, check=True, capture_output=True)
    photos, db = scratch / "images", scratch / "scene.db"
    (photos / "empty.jpg").touch()
    (photos / "link.jpg").symlink_to("0000.jpg")
    shutil.copy(photos / "0001.jpg", photos / "copy.jpg")
    Image.new("L", (320, 240)).save(photos / "blank.jpg")
    positions = scratch / "positions.txt"
    rows = [line.split() for line in (scratch / "cameras.txt").read_text().splitlines()[2:]]
    positions.write_text("".join(" ".join([row[0], *row[-3:]]) + "\n" for row in rows))
    for words in (
        ["run", photos, db, "--device=cpu"],
        ["info", db],
        ["info", db, "0000.jpg"],
        ["info", db, "0000.jpg", "0001.jpg"],
        ["export", db, scratch / "out", "--format=colmap-text"],
        ["report", db, scratch / "report.html"],
        ["align", db, scratch / "sparse"],
        ["align", db, scratch / "sparse", "--positions", positions],
        ["localize", db, photos / "0002.jpg"],
        ["devices"],
        ["info", scratch / "missing.db"],
    ):
        printed = json.loads(output_of(build / "tiepoint", *words, "--json"))
        yield from keys_in(printed)
