"""The second look at weak pairs, and geometry by chance, on real photos."""

import shutil

import pytest
from databases import content, sql, verified

# A given threshold keeps the features few, and so the tests quick.
SHALLOW = "--peak-threshold=0.001"
CAMERA = ("--camera-model=PINHOLE", "--camera-params=3310.4,3325.5,317.23,201.05")


@pytest.fixture
def photos(data, tmp_path):
    """Six photos of a plaster figure, to change."""
    (tmp_path / "photos").mkdir()
    for number in (1, 4, 13, 14, 15, 16):
        shutil.copy(data / f"dino/images/dinoSR{number:04}.jpg", tmp_path / "photos")
    return tmp_path / "photos"


def test_it_adds_pairs_and_can_be_taken_back(job, fresh, db):
    job(SHALLOW, *CAMERA, "--no-second-look")
    first_look, pairs = content(db), verified(db)
    raw = sql(db, "SELECT * FROM matches")
    assert job("--second-look")["work"] == (0, 0, 0)
    assert verified(db) > pairs
    assert sql(db, "SELECT * FROM matches") == raw
    assert content(db) == fresh(SHALLOW, *CAMERA, "--threads=1")
    job("--no-second-look")
    assert content(db) == first_look


def test_reruns_equal_a_fresh_run(job, fresh, db):
    job(SHALLOW, *CAMERA, "--pairs=retrieval")
    found = content(db)
    assert job()["work"] == (0, 0, 0)
    job(command="verify")
    assert content(db) == found
    job("--no-guided")
    assert content(db) == fresh(SHALLOW, *CAMERA, "--pairs=retrieval", "--no-guided")


def test_shards_equal_one_process(job, fresh, db, tmp_path):
    job(SHALLOW, *CAMERA, command="extract")
    job(command="merge")
    shards = [tmp_path / f"{index}.db" for index in range(2)]
    for index, shard in enumerate(shards):
        job(f"--shard={index}/2", "--output", shard, command="match")
    job(*shards, command="merge")
    assert content(db) == fresh(SHALLOW, *CAMERA)


def test_it_is_taken_back_when_the_images_become_strong(job, fresh, photos, db):
    job(SHALLOW, *CAMERA)
    looked_again = "SELECT count(*) FROM tiepoint_pairs WHERE verify_recipe_id = ?"
    ((recipe,),) = sql(db, "SELECT recipe_id FROM tiepoint_recipes WHERE options LIKE '%second-%'")
    ((looks,),) = sql(db, looked_again, recipe)
    # Copies of a photo give it thousands of matches.
    for photo in sorted(photos.iterdir()):
        for copy in range(2):
            shutil.copy(photo, photo.with_stem(f"{photo.stem}-{copy}"))
    job()
    assert sql(db, looked_again, recipe)[0][0] < looks
    assert content(db) == fresh(SHALLOW, *CAMERA)


@pytest.mark.parametrize("ratio", [0.92, 1])
def test_unrelated_photos_get_no_geometry(job, data, photos, db, ratio):
    for photo in sorted(photos.iterdir())[1:]:
        photo.unlink()
    for name in ("alupka", "charlottenburg", "him", "ministry", "warsaw"):
        shutil.copy(data / f"hard-pairs/images/light-wglbs-{name}-1.jpg", photos)
    job(SHALLOW, f"--ratio={ratio}", "--no-view-graph", "--max-features=4000")
    assert sql(db, "SELECT max(rows) FROM matches")[0][0] > 200
    assert verified(db) == set()
