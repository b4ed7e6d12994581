"""Lists the flags and JSON keys of a build, which the manual must describe."""

import json
import re
import shutil
import subprocess

from databases import sql
from photo_edits import tag
from PIL import Image

# Objects whose keys are data, and not names.
OPEN_OBJECTS = {"stages", "options", "pairs_rejected", "images_by_feature_type"}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def flags(program):
    for command in re.findall(r"^  tiepoint (\w+)", output_of(program, "--help"), re.M):
        yield from re.findall(r"^  (--[\w-]+)", output_of(program, command, "--help"), re.M)


def keys_in(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{'*' if path in OPEN_OBJECTS else key}".lstrip(".")
            yield inner
            yield from keys_in(item, inner)


def make_scene(build, folder):
    """Renders photos that fill every list of the JSON, with a rig file and a file of positions."""
    render = [build / "tiepoint-render", folder, "--images=4", "--width=320"]
    subprocess.run(render, check=True, capture_output=True)
    photos = folder / "images"
    rows = [line.split() for line in (folder / "cameras.txt").read_text().splitlines()[2:]]
    (folder / "positions.txt").write_text("".join(f"{r[0]} {' '.join(r[-3:])}\n" for r in rows))
    for row in rows:
        east, north, up = (10 * float(value) for value in row[-3:])
        # At this latitude, a second of arc is 30.87 m to the north and 21.9 m to the east.
        gps = {"LatitudeRef": "N", "Latitude": (45, 0, 10 + north / 30.87), "Altitude": 300 + up}
        gps |= {"LongitudeRef": "E", "Longitude": (7, 0, 10 + east / 21.9)}
        tag(photos / row[0], gps=gps)
    (photos / "empty.jpg").touch()
    (photos / "link.jpg").symlink_to("0000.jpg")
    shutil.copy(photos / "0001.jpg", photos / "copy.jpg")
    Image.new("L", (320, 240)).save(photos / "blank.jpg")
    cameras = [{"image_prefix": "0002", "ref_sensor": True}, {"image_prefix": "0003"}]
    (folder / "rig.json").write_text(json.dumps([{"cameras": cameras}]))


def json_keys(build, scratch):
    """Returns the paths of the keys that each kind of output has, such as "cameras[].id"."""

    def keys_of(*words):
        return set(keys_in(json.loads(output_of(build / "tiepoint", *words, "--json"))))

    make_scene(build, scratch)
    photos, db, model = scratch / "images", scratch / "scene.db", scratch / "sparse"
    keys = {"job": keys_of("run", photos, db, "--device=cpu", "--rig", scratch / "rig.json")}
    keys["align"] = keys_of("align", db, model)
    keys["align"] |= keys_of("align", db, model, "--positions", scratch / "positions.txt")
    keys["info"] = keys_of("info", db)
    keys["image"] = keys_of("info", db, "0000.jpg")
    keys["pair"] = keys_of("info", db, "0000.jpg", "0001.jpg")
    keys["localize"] = keys_of("localize", db, photos / "0002.jpg", "--device=cpu")
    keys["other"] = keys_of("export", db, scratch / "out", "--format=colmap-text")
    keys["other"] |= keys_of("devices") | keys_of("info", scratch / "missing.db")
    # So small a scene has no conflict of its own.
    sql(db, "INSERT INTO tiepoint_disputed SELECT pair_id FROM tiepoint_verified")
    keys["report"] = keys_of("report", db)
    return keys


def keys_by_heading(page):
    """Returns the keys in the tables under each heading of json.md, where values are in quotes."""
    keys = {}
    for section in re.split(r"^#+ ", page, flags=re.M)[1:]:
        heading, *lines = section.splitlines()
        rows = " ".join(line for line in lines if line.startswith("|"))
        keys[heading] = set(re.findall(r"`(\w+)`", rows)) - {"null"}
    return keys
