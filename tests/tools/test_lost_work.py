"""Without --force, a job costs no stored work, and no row of another program."""

import shutil
import struct
import subprocess

import pytest
from databases import content, ids, mapped, sql, verified
from photo_edits import position, rate, save_mask, tag
from PIL import Image, ImageEnhance

CAMERA = ("--camera-model=PINHOLE", "--camera-params=288,288,160,120")
REJECT_A_PAIR = """UPDATE two_view_geometries SET rows = 0, data = NULL, config = 1
                   WHERE pair_id = 2147483647 + 2"""


def shoot(small, folder, names):
    """Fills a folder with later photos of the hall than `photos` has."""
    folder.mkdir(exist_ok=True)
    for name, photo in zip(names, sorted(small.iterdir())[4:], strict=False):
        shutil.copy(photo, folder / name)
    return folder


@pytest.mark.parametrize("words", [[], ["--prune"]])
@pytest.mark.parametrize("names", [["0000.jpg", "0001.jpg", "0002.jpg"], ["a.jpg", "b.jpg"]])
def test_another_shoot_is_refused(tiepoint, job, small, db, tmp_path, names, words):
    job()
    before = db.read_bytes()
    other = shoot(small, tmp_path / "tuesday", names)
    said = tiepoint("run", other, db, *words, status=1).stderr
    assert "tuesday: these are not the photos" in said and db.read_bytes() == before
    tiepoint("run", other, db, *words, "--force")
    assert mapped(db) == set(names)


def test_another_shoot_on_the_same_card_is_refused_but_an_edit_is_not(job, small, photos, db):
    job()
    for photo in photos.iterdir():
        ImageEnhance.Brightness(Image.open(photo).crop((10, 10, 310, 235))).enhance(1.2).save(photo)
    assert job()["work"] == (4, 6, 6)
    before = db.read_bytes()
    shoot(small, photos, sorted(ids(db)))
    assert "not the photos" in job(status=1)["error"] and db.read_bytes() == before


def test_smaller_copies_in_another_folder_do_not_replace_the_work(tiepoint, job, photos, db):
    job()
    smaller = photos.with_name("images_2")
    smaller.mkdir()
    for photo in photos.iterdir():
        Image.open(photo).resize((240, 180)).save(smaller / photo.name)
    assert "not the photos" in tiepoint("run", smaller, db, status=1).stderr


def test_photos_that_moved_and_were_rated_are_the_same_shoot(tiepoint, job, photos, db):
    job(*CAMERA)
    before = content(db)
    moved = shutil.copytree(photos, photos.with_name("moved"))
    for photo in moved.iterdir():
        rate(photo)
    tiepoint("run", moved, db)
    assert content(db) == before


def test_a_subfolder_is_part_of_the_photo_folder(tiepoint, job, fresh, small, photos, db):
    job(*CAMERA)
    shoot(small, photos / "tuesday", ["0000.jpg", "0001.jpg"])
    for _ in range(2):
        tiepoint("run", photos / "tuesday", db, "--prune")
        assert content(db) == fresh(*CAMERA)
    assert str(photos) + "\n" in tiepoint("info", db).stdout


def test_photos_that_all_moved_into_a_subfolder_make_it_the_photo_folder(tiepoint, job, photos, db):
    job(*CAMERA)
    before = content(db)
    photos.rename(photos.with_name("aside"))
    photos.mkdir()
    tiepoint("run", photos.with_name("aside").rename(photos / "images"), db)
    assert content(db) == before


def test_an_empty_mask_folder_is_an_error(job, photos, db, tmp_path):
    save_mask(tmp_path / "masks/0000.png")
    job("--masks", tmp_path / "masks")
    before = db.read_bytes()
    (tmp_path / "masks/0000.png").unlink()
    assert "--reset masks" in job(status=1)["error"] and db.read_bytes() == before


@pytest.mark.parametrize("changed", ["photo", "mask"])
def test_a_changed_input_does_not_cost_another_programs_pairs(
    job, small, photos, db, tmp_path, changed
):
    save_mask(tmp_path / "masks/0000.png", 20)
    job(*CAMERA, "--masks", tmp_path / "masks")
    sql(db, REJECT_A_PAIR)
    job()  # The other pairs' tie points follow the rejection.
    before = content(db)
    file = photos / "0000.jpg" if changed == "photo" else tmp_path / "masks/0000.png"
    original = file.read_bytes()
    shutil.copy(small / "0004.jpg", file) if changed == "photo" else save_mask(file, 60)
    (skipped,) = job(status=3)["skipped"]
    assert skipped["name"] == "0000.jpg" and "--force" in skipped["cause"]
    assert "0000.jpg" not in mapped(db)
    file.write_bytes(original)
    assert job()["work"] == (0, 0, 0) and content(db) == before


def survey(db):
    """Stores a better position for each image, as a PPK program does."""
    place, covariance = struct.pack("3d", 46.5, 6.6, 401), struct.pack("9d", *[1e-4] * 9)
    sql(db, "UPDATE pose_priors SET position = ?, position_covariance = ?", place, covariance)
    return priors(db)


def priors(db):
    return sql(db, "SELECT position, position_covariance FROM pose_priors ORDER BY image_id")


def test_a_surveyed_position_outlasts_new_tags_and_edits(job, small, photos, db):
    for photo in photos.iterdir():
        tag(photo, gps=position())
    job()
    surveyed = survey(db)
    rate(photos / "0000.jpg")
    tag(photos / "0001.jpg", gps=position(5))
    ImageEnhance.Contrast(Image.open(photos / "0002.jpg")).enhance(1.2).save(photos / "0002.jpg")
    job()
    assert priors(db) == surveyed
    shutil.copy(small / "0007.jpg", photos / "0003.jpg")
    assert "the position" in job(status=3)["said"]
    assert priors(db) == surveyed and "0003.jpg" not in mapped(db)
    job("--force")
    assert priors(db) == surveyed[:3]


def test_a_position_from_exif_follows_its_tags(job, fresh, photos, db):
    tag(photos / "0000.jpg", gps=position())
    job(*CAMERA)
    for tags in position(36), None:
        tag(photos / "0000.jpg", gps=tags, Orientation=1)
        job()
        assert content(db) == fresh(*CAMERA) and len(priors(db)) == (1 if tags else 0)


@pytest.mark.parametrize("stand_in", [False, True])
def test_one_pair_list_does_not_change_how_later_photos_are_paired(
    program, job, small, photos, db, tmp_path, stand_in
):
    job("--pairs=sequential", "--overlap=1", "--no-loop-closure")
    (tmp_path / "pairs.txt").write_text("0000.jpg 0002.jpg\n")
    if stand_in:
        words = ["matches_importer", "--database_path", db, "--match_list_path", "pairs.txt"]
        subprocess.run([program.with_name("tiepoint-colmap"), *words], cwd=tmp_path, check=True)
    else:
        job("--pair-list", tmp_path / "pairs.txt", command="match")
    shutil.copy(small / "0004.jpg", photos)
    assert job()["pairs_matched"] == 5
    assert verified(db) >= {("0000.jpg", "0002.jpg"), ("0003.jpg", "0004.jpg")}


def test_new_photos_are_not_left_unpaired_by_a_first_pair_list(job, small, photos, db, tmp_path):
    (tmp_path / "pairs.txt").write_text("0000.jpg 0001.jpg\n")
    job("--pair-list", tmp_path / "pairs.txt")
    assert job()["pairs_matched"] == 1
    shutil.copy(small / "0004.jpg", photos)
    assert "in no pair, such as 0004.jpg" in job(status=1)["error"]
    assert job("--pairs=auto")["work"][:2] == (0, 9)


def test_an_edited_report_is_not_replaced(tiepoint, job, db, tmp_path):
    job()
    page = tmp_path / "report.html"
    tiepoint("report", db, page)
    tiepoint("report", db, page)
    page.write_text(edited := page.read_text().replace("</title>", " of May</title>", 1))
    tiepoint("report", db, page, status=1)
    assert page.read_text() == edited


def test_an_emptied_subfolder_of_masks_is_an_error(tiepoint, job, photos, db, tmp_path):
    masks = tmp_path / "masks"
    (photos / "b").mkdir()
    save_mask(masks / "0000.png", 20)
    for name in "0001", "0002", "0003":
        (photos / f"{name}.jpg").rename(photos / f"b/{name}.jpg")
        save_mask(masks / f"b/{name}.png", 20)
    job("--masks", masks)
    before = content(db)
    for mask in (masks / "b").iterdir():
        mask.unlink()
    assert "is empty" in job(status=1)["error"] and content(db) == before
    tiepoint("export", db, tmp_path / "copy.db", "--format=colmap", status=1)
    (masks / "b").rmdir()
    assert job()["images_masked"] == 1


def test_one_photo_that_stays_does_not_vouch_for_another_shoot(job, photos, db, small):
    names = sorted(photo.name for photo in photos.iterdir())
    Image.open(photos / "0000.jpg").rotate(10).save(photos / "stays.jpg")
    job()
    before = content(db)
    shoot(small, photos, names)
    assert "not the photos" in job(status=1)["error"] and content(db) == before
