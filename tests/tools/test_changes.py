"""After any edits and option changes, `run` leaves what a fresh run would, and says what it did."""

import os
import random
import shutil

import numpy as np
import pytest
from databases import content, ids, sql
from PIL import Image

CAMERA = ("--camera-model=PINHOLE", "--camera-params=288,288,160,120")


def save_mask(path, left=160):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(255) * (np.indices((240, 320))[1] >= left)).save(path)


def test_a_replaced_photo_is_noticed_though_size_and_time_are_the_same(
    job, fresh, photos, small, db
):
    def put(source):
        (photos / "0001.jpg").write_bytes((small / source).read_bytes().ljust(99_000, b"\0"))
        os.utime(photos / "0001.jpg", (1e9, 1e9))

    put("0001.jpg")
    job(*CAMERA)
    before = ids(db)
    put("0004.jpg")
    assert job()["work"] == (1, 3, 3)
    assert ids(db) == before and content(db) == fresh(*CAMERA)


def test_new_tags_on_the_same_pixels_redo_no_pair(job, photos):
    job()
    with (photos / "0001.jpg").open("ab") as file:
        file.write(b"a trailer")
    assert job()["work"] == (1, 0, 0)


def test_a_new_photo_joins_its_camera(job, photos, small, db):
    job()
    before = ids(db)
    shutil.copy(small / "0004.jpg", photos / "0000 first.jpg")
    summary = job()
    assert summary["work"] == (1, 4, 4) and [c["images"] for c in summary["cameras"]] == [5]
    assert ids(db).items() > before.items()


def test_renamed_and_exchanged_photos_keep_their_ids_and_work(job, fresh, photos, db):
    job(*CAMERA)
    before = ids(db)
    for old, new in [("0000", "x"), ("0001", "0000"), ("x", "0001"), ("0003", "0009")]:
        (photos / f"{old}.jpg").rename(photos / f"{new}.jpg")
    summary = job()
    assert summary["work"] == (0, 0, 0) and summary["done"]["images_renamed"] == 3
    assert (ids(db)["0000.jpg"], ids(db)["0009.jpg"]) == (before["0001.jpg"], before["0003.jpg"])
    assert content(db) == fresh(*CAMERA)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_photo_that_has_gone_stays_until_pruned(job, fresh, photos, db, is_damaged):
    job(*CAMERA)
    before = content(db)
    (photos / "0002.jpg").write_bytes(b"") if is_damaged else (photos / "0002.jpg").unlink()
    status = 3 if is_damaged else 0
    summary = job(status=status)
    assert summary["missing"] == ["0002.jpg"] and "--prune" in summary["said"]
    assert content(db) == before
    done = job("--prune", status=status)["done"]
    assert (done["images_pruned"], done["pairs_pruned"], done["pairs_checked"]) == (1, 3, 0)
    assert content(db) == fresh(*CAMERA, status=status)


def test_an_unmounted_disk_empties_nothing(job, photos, db):
    job()
    before = db.read_bytes()
    shutil.rmtree(photos)
    assert "No such file" in job("--prune", status=1)["error"]
    photos.mkdir()
    assert "no readable photo" in job("--prune", "--ratio=0.5", status=1)["error"]
    assert db.read_bytes() == before


def test_pairs_outside_the_rule_stay_until_pruned(job, fresh, db):
    job(*CAMERA)
    rule = ("--pairs=sequential", "--overlap=1", "--no-loop-closure")
    assert job(*rule)["pairs_matched"] == 6
    assert job("--prune", command="match")["pairs_matched"] == 3
    assert content(db) == fresh(*CAMERA, *rule)
    assert job("--prune", "--pairs=list")["pairs_matched"] == 3


def test_masks_that_come_change_and_go_redo_just_their_photos(job, fresh, db, tmp_path):
    masks = tmp_path / "masks"
    masks.mkdir()
    job(*CAMERA, "--masks", masks)
    unmasked = content(db)
    for left in (160, 100):
        save_mask(masks / "0001.png", left)
        assert job()["work"] == (1, 3, 3)
        assert content(db) == fresh(*CAMERA, "--masks", masks)
    (masks / "0001.png").rename(masks / "0001.jpg.png")
    assert job()["work"] == (0, 0, 0)
    shutil.rmtree(masks)
    assert "--reset masks" in job(status=1)["error"]
    assert job("--reset=masks")["work"] == (1, 3, 3)
    assert content(db) == unmasked


@pytest.mark.parametrize(
    ("option", "work", "words"),
    [
        ("max-features=300", (4, 6, 6), "features and all that follows"),
        ("ratio=0.7", (0, 6, 6), "matches and geometry"),
        ("max-error=2", (0, 0, 6), "so geometry"),
        ("camera-model=RADIAL", (0, 0, 6), "so geometry"),
    ],
)
def test_an_option_is_kept_until_reset_and_redoes_what_depends_on_it(job, db, option, work, words):
    job()
    first = content(db)
    changed = job(f"--{option}")
    assert changed["work"] == work and words in changed["said"]
    assert job()["work"] == (0, 0, 0) and content(db) != first
    assert job("--reset", option.split("=")[0])["work"] == work
    assert content(db) == first


def test_a_calibration_follows_masks_pairs_and_a_whole_new_set_of_photos(
    job, fresh, photos, db, tmp_path
):
    (tmp_path / "masks").mkdir()
    masks = ("--masks", tmp_path / "masks")
    job("--pairs=sequential", "--overlap=1", "--no-loop-closure", *masks)
    job("--pairs=exhaustive")
    assert content(db) == fresh()
    save_mask(tmp_path / "masks/0001.png", 60)
    job()
    assert content(db) == fresh(*masks)
    for photo in photos.iterdir():
        Image.open(photo).crop((40, 30, 280, 210)).resize((320, 240)).save(photo, quality=95)
    job()
    assert content(db) == fresh(*masks)


def test_a_listed_photo_may_go_and_an_unpaired_one_is_pointed_out(job, photos, tmp_path):
    (tmp_path / "images.txt").write_text("0000.jpg\n0001.jpg\n0002.jpg\n")
    (tmp_path / "pairs.txt").write_text(f"0000.jpg {photos}/0001.jpg\n")
    job("--image-list", tmp_path / "images.txt", "--pair-list", tmp_path / "pairs.txt")
    (photos / "0001.jpg").unlink()
    summary = job()
    assert summary["missing"] == ["0001.jpg"] and "1 image(s) are in no pair" in summary["said"]


def test_extract_says_what_it_leaves_out_of_date(job):
    job()
    assert "6 pair(s) are out of date" in job(*CAMERA, command="extract")["said"]


def test_an_option_of_the_other_feature_type_is_pointed_out(job):
    assert "--intervals has no effect with --features sift" in job("--intervals=5")["said"]


def test_another_device_keeps_the_features(tiepoint, job, photos, db):
    if "opencl:0" not in tiepoint("devices").stdout:
        pytest.skip("no OpenCL device")
    job("--features=surf")
    assert "nothing was missing" in tiepoint("run", photos, db, "--device=opencl").stdout


def test_a_tight_memory_changes_nothing(job, fresh, db):
    job("--memory=1M")
    assert content(db) == fresh()


OPTIONS = {
    "features": ["sift", "surf"],
    "max-features": ["300", "450"],
    "ratio": ["0.7", "0.85"],
    "max-error": ["2", "3"],
    "seed": ["1"],
    "cameras": ["single", "folder", "image"],
    "camera-model": ["SIMPLE_PINHOLE", "RADIAL"],
    "pairs": ["sequential", "exhaustive"],
    "overlap": ["1", "3"],
}


class Editor:
    """Changes photos, masks and options at random."""

    def __init__(self, seed, photos, originals, masks):
        self.random = random.Random(seed)
        self.photos, self.originals, self.masks = photos, sorted(originals.iterdir()), masks
        self.options, self.words = {}, []

    def any_photo(self):
        return self.random.choice(sorted(self.photos.rglob("*.jpg")))

    def any_name(self):
        name = (
            self.photos / self.random.choice(["", "", "sub"]) / f"{self.random.randrange(9):04}.jpg"
        )
        name.parent.mkdir(exist_ok=True)
        return name

    def add_or_replace(self):
        exif = Image.Exif()
        if focal := self.random.choice([0, 0, 31, 35]):
            exif.get_ifd(0x8769)[0xA405] = focal
        Image.open(self.random.choice(self.originals)).save(self.any_name(), quality=90, exif=exif)

    def copy(self):
        self.any_name().write_bytes(self.any_photo().read_bytes())

    def rename(self):
        self.any_photo().rename(self.any_name())

    def exchange(self):
        first, second = self.any_photo(), self.any_photo()
        contents = first.read_bytes(), second.read_bytes()
        first.write_bytes(contents[1])
        second.write_bytes(contents[0])

    def delete(self):
        if len(list(self.photos.rglob("*.jpg"))) > 2:
            self.any_photo().unlink()

    def mask(self):
        path = self.masks / self.any_photo().relative_to(self.photos).with_suffix(".png")
        path.unlink() if path.exists() else save_mask(path, self.random.randrange(150))

    def set_option(self):
        name = self.random.choice(sorted(OPTIONS))
        self.words = [word for word in self.words if name not in word.removeprefix("--").split("=")]
        if name in self.options and self.random.random() < 0.5:
            del self.options[name]
            self.words.append(f"--reset={name}")
        else:
            self.options[name] = self.random.choice(OPTIONS[name])
            self.words.append(f"--{name}={self.options[name]}")

    def edit(self):
        """Returns the words that tell the next job of the options that changed."""
        self.words = []
        edits = [self.add_or_replace, self.copy, self.rename, self.exchange, self.delete, self.mask]
        for edit in self.random.choices(edits + 3 * [self.set_option], k=3):
            edit()
        return self.words


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_end_as_a_fresh_run(job, fresh, photos, small, db, tmp_path, thorough, seed):
    (tmp_path / "masks").mkdir()
    editor = Editor(seed, photos, small, tmp_path / "masks")
    job("--masks", editor.masks)
    for _ in range(25 if thorough else 2):
        for _ in range(editor.random.randint(1, 3)):
            job(*editor.edit())
            if editor.random.random() < 0.3:
                job(command=editor.random.choice(["extract", "match", "verify"]))
        job("--prune", "--recalibrate", *editor.edit())
        options = [f"--{name}={value}" for name, value in editor.options.items()]
        assert content(db) == fresh("--masks", editor.masks, *options)
        assert len(sql(db, "SELECT * FROM cameras")) == len(
            sql(db, "SELECT DISTINCT camera_id FROM images")
        )


def test_a_recipe_counts_by_its_values_and_not_by_their_spelling(job, db):
    job()
    respelled = """json_set(options, '$."edge-threshold"', '10.0', '$.retired', '1')"""
    sql(db, f"UPDATE tiepoint_recipes SET options = {respelled}, revision = 0")
    summary = job()
    assert summary["work"] == (0, 0, 0) and "calibrate" not in summary["stages"]


def test_a_changed_mask_redoes_an_older_releases_calibration(job, fresh, db, tmp_path):
    mask = tmp_path / "mask.png"
    save_mask(mask, 20)
    job("--masks", mask)
    sql(db, "UPDATE tiepoint_recipes SET revision = 0")
    save_mask(mask, 60)
    assert "calibrate" in job()["stages"]
    assert content(db) == fresh("--masks", mask)


def test_a_copy_does_not_take_the_place_of_a_photo_that_is_only_unlisted(job, photos, db, tmp_path):
    job(command="extract")
    shutil.copy(photos / "0000.jpg", photos / "copy.jpg")
    (tmp_path / "images.txt").write_text("copy.jpg\n")
    job("--image-list", tmp_path / "images.txt", command="extract")
    assert {"0000.jpg", "copy.jpg"} <= ids(db).keys()
