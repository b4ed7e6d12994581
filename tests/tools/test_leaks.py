"""What users pass on holds nothing private, and no name can steer a terminal."""

import base64
import io
import json
import os
import re
import shutil
import struct
import zlib

import numpy as np
import pytest
from databases import content, sql
from photo_edits import position, save_mask, tag
from PIL import Image

MAGENTA = (255, 0, 255)


def page_data(report):
    packed = max(re.findall(r"[A-Za-z0-9+/]{1000,}={0,2}", report.read_text()), key=len)
    return zlib.decompress(base64.b64decode(packed)).decode()


def make_project(photos, folder):
    """Returns the words of a run that has every kind of path, and a photo that its mask skips."""
    shutil.copytree(photos, folder / "photos")
    save_mask(folder / "masks/0000.png", 20)
    save_mask(folder / "masks/0003.png", size=(50, 50))
    (folder / "list.txt").write_text("\n".join(photo.name for photo in photos.iterdir()))
    paths = "--masks", folder / "masks", "--image-list", folder / "list.txt"
    return "run", folder / "photos", folder / "scene.db", *paths


def test_the_database_and_the_report_name_no_folder_above_the_project(tiepoint, photos, tmp_path):
    project = tmp_path / "secret-client"
    tiepoint(*make_project(photos, project), status=3)
    tiepoint("report", project / "scene.db", project / "report.html")
    assert b"secret-client" not in (project / "scene.db").read_bytes()
    assert "secret-client" not in page_data(project / "report.html")


@pytest.mark.parametrize("moved", ["project", "database"])
def test_relative_paths_survive_a_move(tiepoint, photos, tmp_path, moved):
    project, elsewhere = tmp_path / "project", tmp_path / "far/away"
    tiepoint(*make_project(photos, project), status=3)
    before = content(project / "scene.db")
    elsewhere.parent.mkdir()
    if moved == "project":
        project = project.rename(elsewhere)
    else:
        elsewhere.mkdir()
        (project / "scene.db").rename(elsewhere / "scene.db")
    tiepoint("export", elsewhere / "scene.db", tmp_path / "out", "--format=opensfm")
    said = tiepoint("run", project / "photos", elsewhere / "scene.db", status=3).stdout
    assert "nothing was missing" in said and content(elsewhere / "scene.db") == before


def test_a_pruned_photo_leaves_no_trace(job, photos, db):
    private = (photos / "0002.jpg").rename(photos / "my-home.jpg")
    tag(private, gps=position(17))
    job("--cameras=image")
    query = "SELECT prior_tx, data FROM images JOIN descriptors USING (image_id) WHERE name = ?"
    ((latitude, descriptors),) = sql(db, query, private.name)
    private.unlink()
    job("--prune")
    file = db.read_bytes()
    assert b"my-home" not in file
    assert not any(struct.pack(f"{order}d", latitude) in file for order in "<>")
    assert not any(descriptors[at : at + 128] in file for at in range(0, len(descriptors), 1280))


@pytest.mark.parametrize("hidden_by", ["transparency", "mask"])
def test_thumbnails_do_not_show_hidden_pixels(tiepoint, job, photos, db, tmp_path, hidden_by):
    image = Image.open(photos / "0000.jpg").convert("RGBA")
    image.paste((*MAGENTA, 0 if hidden_by == "transparency" else 255), (0, 0, 100, 240))
    image.save(photos / "0000.jpg", "PNG")
    save_mask(tmp_path / "mask.png", 100)
    job(*(["--masks", tmp_path / "mask.png"] if hidden_by == "mask" else []))
    tiepoint("report", db, tmp_path / "report.html")
    first = json.loads(page_data(tmp_path / "report.html"))["images"][0]
    shown = np.array(Image.open(io.BytesIO(base64.b64decode(first["thumbnail"]))), int)
    assert np.abs(shown[:, : shown.shape[1] // 4] - 128).max() < 8


@pytest.mark.parametrize(
    ("words", "file"),
    [
        (["report", "out"], "out"),
        (["export", "out", "--format=colmap", "--force"], "out"),
        (["export", "out", "--format=openmvg", "--force"], "out/sfm_data.json"),
    ],
)
def test_a_replaced_file_keeps_its_mode(tiepoint, job, db, tmp_path, words, file):
    job()
    tiepoint(words[0], db, *words[1:], cwd=tmp_path, umask=0o022)
    (tmp_path / file).chmod(0o600)
    tiepoint(words[0], db, *words[1:], cwd=tmp_path, umask=0o022)
    assert (tmp_path / file).stat().st_mode & 0o777 == 0o600


def test_control_characters_in_names_are_escaped(tiepoint, photos, db, tmp_path):
    name = "a\x1b[2J\n\r\x9b\u202e" + os.fsdecode(b"\x9b")
    shutil.copy(photos / "0000.jpg", photos / f"{name}.jpg")
    (photos / f"{name}.png").write_text("no photo")
    for words, status in (
        (["run", photos, db], 3),
        (["info", db, f"{name}.jpg"], 0),
        (["info", db, name], 1),
        ([name], 2),
        (["report", db, tmp_path / "r.html"], 0),
        (["export", db, tmp_path / "out", "--format=hloc"], 1),
        (["export", db, tmp_path / f"{name}.db", "--format=colmap"], 0),
    ):
        done = tiepoint(*words, status=status)
        said = done.stdout + done.stderr
        assert r"a\x1b[2J\x0a\x0d\xc2\x9b\xe2\x80\xae\x9b" in said
        assert said.replace("\n", "").isprintable()


def test_the_database_names_no_folder_on_the_way_to_the_photos(
    tiepoint, photos, tmp_path, monkeypatch
):
    words = list(make_project(photos, tmp_path / "secret-client"))
    db = words[2] = tmp_path / "results/scene.db"
    db.parent.mkdir()
    tiepoint(*words, status=3)
    before = content(db)
    assert b"secret-client" not in db.read_bytes()
    tiepoint(*words[:3], status=3)
    with monkeypatch.context() as another_user:
        another_user.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        tiepoint("export", db, tmp_path / "copy.db", "--format=colmap")
        assert "again" in tiepoint(*words[:3], status=1).stderr
    tiepoint(*words[:3], status=3)
    assert content(db) == before


def test_json_holds_no_character_that_steers_a_terminal(tiepoint, job, photos, db):
    (photos / "0000.jpg").rename(photos / "a\x9b2J.jpg")
    job()
    printed = tiepoint("info", db, "--json").stdout
    assert printed.isascii() and "a\x9b2J.jpg" in json.loads(printed)["groups"][0]
