"""Lists what a build makes public. As a program, it prints what no release has recorded yet."""

import dataclasses
import inspect
import json
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from PIL import Image

RECORDS = Path(__file__).parent / "surfaces"
STAND_IN_COMMANDS = (
    *("feature_extractor", "exhaustive_matcher", "sequential_matcher", "spatial_matcher"),
    *("transitive_matcher", "vocab_tree_matcher", "matches_importer"),
)
# Objects whose keys are data, and not names.
OPEN_OBJECTS = {"stages", "options", "pairs_rejected", "images_by_feature_type"}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def flags_in(text):
    """With "=" if it takes a value, and once more for each of its choices."""
    for flag, value in re.findall(r"^  (?:-h \[ )?(--[\w.-]+)(?: ([^ \]\n]+))?", text, re.M):
        choices = value.split("|") if "|" in value else []
        yield flag + ("=" if value else "")
        yield from (f"{flag}={choice}" for choice in choices)


def flags(build):
    program = build / "tiepoint"
    for command in re.findall(r"^  tiepoint (\w+)", output_of(program, "--help"), re.M):
        yield f"tiepoint {command}", flags_in(output_of(program, command, "--help"))
    yield "tiepoint-slurm", flags_in(output_of(build / "tiepoint-slurm", "--help"))
    for command in STAND_IN_COMMANDS:
        text = output_of(build / "tiepoint-colmap", command, "-h")
        yield f"tiepoint-colmap {command}", flags_in(text)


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
    for name, words in {
        "a job": ["run", photos, db, "--device=cpu"],
        "info": ["info", db],
        "info NAME": ["info", db, "0000.jpg"],
        "info NAME NAME": ["info", db, "0000.jpg", "0001.jpg"],
        "export": ["export", db, scratch / "out", "--format=colmap-text"],
        "report": ["report", db, scratch / "report.html"],
        "devices": ["devices"],
        "an error": ["info", scratch / "missing.db"],
    }.items():
        printed = json.loads(output_of(build / "tiepoint", *words, "--json"))
        yield f"JSON of {name}", keys_in(printed)


def parameters_of(name, function):
    """Each with its place, unless it goes only by keyword, and again with "=" if it is optional."""
    yield name
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(parameters):
        where = f"{place}:" if parameter.kind <= parameter.VAR_POSITIONAL else ""
        bare = parameter.replace(annotation=parameter.empty, default=parameter.empty)
        yield f"{name}({where}{bare})"
        if parameter.default is not parameter.empty:
            yield f"{name}({where}{bare}=)"


def python_names(package):
    for name in package.__all__:
        value = getattr(package, name)
        if not callable(value) or (isinstance(value, type) and issubclass(value, Exception)):
            yield name
            continue
        yield from parameters_of(name, value)
        if isinstance(value, type) and not dataclasses.is_dataclass(value):
            for method, function in inspect.getmembers(value, inspect.isfunction):
                if not method.startswith("_"):
                    yield from parameters_of(f"{name}.{method}", function)


def of_build(build, package):
    """A set of (section, item)."""
    with tempfile.TemporaryDirectory() as scratch:
        sections = [*flags(build), *json_keys(build, Path(scratch))]
    sections.append(("Python", python_names(package)))
    return {(section, item) for section, items in sections for item in items}


def recorded():
    return {
        (section, item)
        for record in RECORDS.iterdir()
        for section, items in re.findall(r"^# (.+)\n([^#]*)", record.read_text(), re.M)
        for item in items.split()
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    sys.path.append(str(folder / "python"))
    import tiepoint

    new = of_build(folder, tiepoint) - recorded()
    for title in sorted({section for section, _ in new}):
        line = " ".join(sorted(item for section, item in new if section == title))
        print(f"# {title}", textwrap.fill(line, 100, break_on_hyphens=False), "", sep="\n")
