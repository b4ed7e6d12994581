"""Holds the figures of docs/look-alikes.md, on small copies of the public sets."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from databases import content, verified
from PIL import Image, ImageOps

import tiepoint as tp

sys.path.append(str(Path(__file__).parents[2] / "bench"))

import accuracy
import look_alikes
from scene_database import SceneDatabase

QUICK = {"max_features": 1500, "max_image_size": 700}


@pytest.mark.parametrize("name", look_alikes.PUBLIC_SETS)
def test_copies_of_an_object_stay_apart_whatever_the_names(data, db, tmp_path, name):
    photos, out = tmp_path / "photos", tmp_path / "sparse"
    truth = look_alikes.copy_photos(data / name, photos, look_alikes.Case(name, True, 0))
    tp.run(photos, db, model=out, view_graph=False, **QUICK)
    tp.run(photos, db, model=out, view_graph=True)
    assert tp.info(db)["pairs_rejected"]["look_alike"] > 40
    assert look_alikes.error_if_unfolded(out / "0", truth) < 0.1
    before = content(db)
    tp.verify(db, threads=1)
    assert content(db) == before


def test_a_rendered_row_of_houses_is_unfolded(program, db, tmp_path):
    size = "--images=24", "--width=400"
    subprocess.run(
        [program.with_name("tiepoint-render"), tmp_path, "--scene=houses", *size], check=True
    )
    tp.run(tmp_path / "images", db, model=tmp_path / "sparse", max_features=1000)
    truth = accuracy.read_cameras(tmp_path / "cameras.txt")
    assert look_alikes.error_if_unfolded(tmp_path / "sparse/0", truth) < 0.1


def test_the_castle_keeps_its_loop_and_its_good_pairs(data, db):
    def good_pairs():
        truth = accuracy.read_cameras(data / "castle-P30/cameras.txt")
        figures = accuracy.score_poses(SceneDatabase(db), truth).split()
        return int(dict(figure.split("=") for figure in figures)["good_pairs"])

    few = {"max_features": 800, "max_image_size": 700}
    tp.run(data / "castle-P30/images", db, view_graph=False, second_look=False, **few)
    before = verified(db)
    tp.verify(db, view_graph=True)
    lost = [pair for pair in before if tp.info(db, *pair)["outcome"] == "look_alike"]
    assert len(lost) <= 0.02 * len(before) and ("0001.jpg", "0029.jpg") in verified(db)
    # A second look finds more true pairs, and also more of the facades that look alike.
    tp.verify(db, view_graph=False, second_look=True)
    good = good_pairs()
    tp.verify(db, view_graph=True)
    assert good_pairs() >= 0.99 * good and ("0001.jpg", "0029.jpg") in verified(db)


def test_a_mirrored_photo_is_no_match(tiepoint, data, db, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    for file in sorted((data / "fountain-P11/images").iterdir())[2:9]:
        photo = Image.open(file).reduce(3)
        (ImageOps.mirror(photo) if file.stem == "0005" else photo).save(photos / file.name)
    done = tiepoint("run", photos, db, "--max-features=3000", "--model", tmp_path / "m", "--json")
    assert "1 photo(s) are mirrored, such as 0005.jpg" in done.stderr
    assert tp.info(db, "0004.jpg", "0005.jpg")["outcome"] == "look_alike"
    (piece,) = json.loads(done.stdout)["model"]["pieces"]
    assert len(piece["names"]) == 6 and "0005.jpg" not in piece["names"]
    assert [(weak["name"], weak["cause"]) for weak in tp.report(db)["weak"]] == [
        ("0005.jpg", "mirrored")
    ]
