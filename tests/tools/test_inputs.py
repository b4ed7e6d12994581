"""Whatever is on the memory card, and lists and settings as people save them."""

import json
import os
import shutil

import numpy as np
import pytest
from databases import PAIR_BASE, content, ids, keypoints, sql
from PIL import Image

ORIENTATION = 0x0112
PANORAMIC = 5
RIGHT_HALF = np.uint8(255) * (np.indices((240, 320))[1] >= 160)


def extract(job, *words, **options):
    return job(*words, command="extract", **options)


@pytest.mark.parametrize("factor", [257, 16])
def test_sixteen_bits_give_as_many_features_as_eight(job, photos, db, factor):
    grey = np.array(Image.open(photos / "0000.jpg").convert("L"))
    for name in ("deep.png", "deep.tif"):
        Image.fromarray(grey.astype(np.uint16) * factor).save(photos / name)
    extract(job)
    for name in ("deep.png", "deep.tif"):
        assert len(keypoints(db, name)) == pytest.approx(len(keypoints(db, "0000.jpg")), rel=0.05)


@pytest.mark.parametrize("kind", ["sift", "surf"])
def test_orientation_gives_up_and_changes_neither_pixels_nor_cameras(job, photos, db, kind):
    shown = Image.open(photos / "0000.jpg").crop((0, 0, 240, 240))
    shutil.rmtree(photos)
    photos.mkdir()
    turn = Image.Transpose
    stored = {
        2: turn.FLIP_LEFT_RIGHT,
        3: turn.ROTATE_180,
        4: turn.FLIP_TOP_BOTTOM,
        5: turn.TRANSPOSE,
    }
    stored |= {6: turn.ROTATE_90, 7: turn.TRANSVERSE, 8: turn.ROTATE_270}
    for code in range(1, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = code
        (shown.transpose(stored[code]) if code > 1 else shown).save(
            photos / f"{code}.png", exif=exif
        )
    summary = job("--upright", f"--features={kind}")
    assert len(summary["cameras"]) == 1 and summary["mirrored"] == [
        "2.png",
        "4.png",
        "5.png",
        "7.png",
    ]
    x, y = keypoints(db, "1.png")[:, :2].T
    for name, places in {
        "3.png": (240 - x, 240 - y),
        "6.png": (y, 240 - x),
        "8.png": (240 - y, x),
    }.items():
        gaps = np.column_stack(places)[:, None] - keypoints(db, name)[:, :2]
        assert np.median(np.linalg.norm(gaps, axis=2).min(axis=1)) < 0.2
    matches = dict(sql(db, "SELECT pair_id, rows FROM matches"))
    for first, second in [(1, 3), (1, 6), (1, 8), (2, 4), (2, 5), (2, 7)]:
        assert matches[first * (2**31 - 1) + second] > 0.6 * len(x)


def test_transparency_is_a_mask(job, photos, db):
    picture = Image.open(photos / "0000.jpg").convert("RGBA")
    picture.putalpha(Image.fromarray(RIGHT_HALF))
    picture.save(photos / "cut out.png")
    assert extract(job, "--max-features=100")["images_masked"] == 1
    assert (
        len(keypoints(db, "cut out.png")) == 100 and keypoints(db, "cut out.png")[:, 0].min() >= 160
    )


def test_masks_apply_before_the_cap_by_either_name_and_at_any_size(job, photos, db):
    masks = photos / "masks"
    masks.mkdir()
    Image.fromarray(RIGHT_HALF).save(masks / "0000.jpg.png")
    Image.fromarray(RIGHT_HALF[::4, ::4] // 255).save(masks / "0001.png")
    Image.fromarray(RIGHT_HALF.T).save(masks / "0002.png")
    Image.fromarray(RIGHT_HALF).save(masks / "typo.png")
    summary = extract(job, "--masks", masks, "--max-features=100", status=3)
    assert (summary["images"], summary["images_masked"], summary["features"]) == (3, 2, 300)
    assert [keypoints(db, f"000{i}.jpg")[:, 0].min() >= 160 for i in (0, 1, 3)] == [
        True,
        True,
        False,
    ]
    ((name, cause),) = (entry.values() for entry in summary["skipped"])
    assert name == "0002.jpg" and "0002.png: it is 240x320" in cause
    assert "1 mask(s) belong to no photo, such as typo.png" in summary["said"]


def test_one_mask_serves_all(job, photos, db):
    Image.fromarray(RIGHT_HALF).save(photos / "mask.png")
    summary = extract(job, "--masks", photos / "mask.png")
    assert summary["images"] == summary["images_masked"] == 4
    assert all(keypoints(db, name)[:, 0].min() >= 160 for name in ids(db))


def test_tiny_blank_and_identical_photos_are_reported(tiepoint, job, photos, db):
    for name, size in {"dot.png": (1, 1), "line.png": (2, 4000), "wall.png": (320, 240)}.items():
        Image.new("L", size, 90).save(photos / name)
    shutil.copy(photos / "0001.jpg", photos / "copy.jpg")
    summary = job()
    assert summary["featureless"] == ["dot.png", "line.png", "wall.png"]
    assert summary["identical"] == [["0001.jpg", "copy.jpg"]]
    text = tiepoint("info", db).stdout
    assert "no features in dot.png" in text and "Identical 0001.jpg, copy.jpg" in text


@pytest.mark.parametrize("differs_in", ["nothing", "bytes", "mask"])
def test_a_copy_under_another_camera_has_not_moved(job, photos, db, tmp_path, differs_in):
    (photos / "more").mkdir()
    trailer = b"trailer" if differs_in == "bytes" else b""
    (photos / "more/copy.jpg").write_bytes((photos / "0001.jpg").read_bytes() + trailer)
    if differs_in == "mask":
        (tmp_path / "masks").mkdir()
        mask = Image.new("L", (320, 240), 255)
        mask.paste(0, (0, 0, 60, 60))
        mask.save(tmp_path / "masks/0001.jpg.png")
        extract(job, "--masks", tmp_path / "masks")
    job("--camera-model=SIMPLE_PINHOLE", "--camera-params=288,160,120", "--cameras=folder")
    other = "SELECT camera_id FROM images WHERE name = 'more/copy.jpg'"
    zoomed = np.array([350.0, 160, 120]).tobytes()
    sql(db, f"UPDATE cameras SET params = ? WHERE camera_id = ({other})", zoomed)
    job()
    names = sorted(["0001.jpg", "more/copy.jpg"], key=ids(db).get)
    pair = ids(db)[names[0]] * PAIR_BASE + ids(db)[names[1]]
    ((kind, translation, homography, inliers),) = sql(
        db, "SELECT config, tvec, H, data FROM two_view_geometries WHERE pair_id = ?", pair
    )
    assert kind == PANORAMIC and np.frombuffer(translation).tolist() == [0, 0, 0]
    homography = np.frombuffer(homography).reshape(3, 3)
    assert np.allclose(homography / homography[2, 2], np.eye(3), atol=1e-3)
    first, second = (keypoints(db, name)[:, :2] for name in names)
    inliers = np.frombuffer(inliers, np.uint32).reshape(-1, 2)
    assert np.allclose(first[inliers[:, 0]], second[inliers[:, 1]], atol=1)


def test_a_hundred_megapixels_work_and_an_absurd_header_is_refused(job, photos, db):
    Image.open(photos / "0000.jpg").convert("L").resize((11548, 8661)).save(photos / "huge.jpg")
    (photos / "absurd.pgm").write_bytes(b"P5 60000 60000 255 ")
    (skipped,) = extract(job, "--first-octave=0", "--octaves=7", status=3)["skipped"]
    assert skipped["name"] == "absurd.pgm" and "limit of 1000 megapixels" in skipped["cause"]
    assert keypoints(db, "huge.jpg")[:, 0].max() > 10_000


def test_clutter_is_counted_and_links_are_followed_once(job, photos, small):
    for name in ("._0000.jpg", ".DS_Store", "Thumbs.db", "0000.xmp", "notes.txt"):
        (photos / name).write_text("clutter")
    for name, target in {
        "more.jpg": small / "0004.jpg",
        "again.jpg": "0000.jpg",
        "loop": ".",
        "x": "y",
    }.items():
        (photos / name).symlink_to(target)
    for _ in range(2):
        summary = extract(job, database=photos / "scene.db")
        assert (summary["images"], summary["other_files"]) == (5, 6)
        assert [link["name"] for link in summary["passed_links"]] == ["again.jpg", "loop", "x"]


NAMES = ["a b, c.jpg", 'it\'s "é".jpg', "-dash.jpg", os.fsdecode(b"latin \xe9.jpg")]


def test_odd_names_work_everywhere(tiepoint, job, photos, db, tmp_path):
    for photo, name in zip(sorted(photos.iterdir()), NAMES, strict=True):
        photo.rename(photos / name)
    (tmp_path / "images.txt").write_bytes(os.fsencode("\n".join(NAMES)))
    (tmp_path / "pairs.txt").write_bytes(os.fsencode("{} {}\n{}\t{}\n".format(*NAMES)))
    summary = job("--image-list", tmp_path / "images.txt", "--pair-list", tmp_path / "pairs.txt")
    assert summary["groups"] == [["-dash.jpg", "latin \ufffd.jpg"], NAMES[:2]]
    assert sorted(ids(db)) == sorted(NAMES)
    assert (
        json.loads(tiepoint("info", "--json", db, "--", *NAMES[2:]).stdout)["outcome"] == "verified"
    )


SAVED = {
    "with a mark and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "on an old Mac": lambda text: text.replace("\n", "\r").encode(),
    "with tabs": lambda text: text.replace(" ", " \t ").replace("\n", "  \n\n\t").encode(),
    "with comments": lambda text: ("# mine\n" + text.replace("\n", " # note\n")).encode(),
    "with backslashes": lambda text: text.replace("/", "\\").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_files_give_the_same_however_they_were_saved(job, fresh, photos, db, tmp_path, way):
    (photos / "sé").mkdir()
    (photos / "0001.jpg").rename(photos / "sé/0001.jpg")
    texts = {
        "images.txt": '0000.jpg\n"sé/0001.jpg"\n0002.jpg\n',
        "pairs.txt": '0000.jpg sé/0001.jpg\n"0002.jpg" "0000.jpg"\n',
        "job.ini": 'ratio = 0.7\nguided = no\nimage-list = "./images.txt"\npair-list ./pairs.txt\n',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    lists = ("--image-list", tmp_path / "images.txt", "--pair-list", tmp_path / "pairs.txt")
    expected = fresh("--ratio=0.7", "--no-guided", *lists)
    assert len(expected) == 3 + 2
    for name, text in texts.items():
        (tmp_path / name).write_bytes(SAVED[way](text))
    job("--config", tmp_path / "job.ini")
    assert content(db) == expected


def test_an_unknown_name_gives_its_line_and_a_skipped_photo_is_no_error(job, photos, db, tmp_path):
    listed = tmp_path / "list.txt"
    listed.write_text("0000.jpg\n\n0009.jpg\n")
    assert job("--image-list", listed, status=1)["error"].endswith(
        'list.txt:3: no image is named "0009.jpg"'
    )
    assert not db.exists()
    (photos / "0002.jpg").write_bytes(b"")
    listed.write_text("0000.jpg 0001.jpg\n0001.jpg 0002.jpg\n")
    assert job("--pair-list", listed, status=3)["pairs_matched"] == 1


def test_the_command_line_overrides_a_config_that_serves_every_command(job, db, tmp_path):
    config = tmp_path / "job.ini"
    config.write_text(
        "[tiepoint]\nMax_Features: 200\n--ratio=0.6\nno-guided\nseed = 4\nprune = no\n"
    )
    extract(job, "--config", config)
    job("--config", config, "--ratio=0.7", "--guided", "--reset=seed", command="match")
    options = dict(sql(db, "SELECT * FROM tiepoint_options"))
    assert [options[name] for name in ("max-features", "ratio", "guided", "seed")] == [
        "200",
        "0.7",
        "true",
        "0",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ratoi = 0.7", '"ratoi" is not an option'),
        ("ratio = 0,7", "a number such as 0.5"),
        ("guided = maybe", "true or false"),
        ("seed = 2", "given on line 1 already"),
    ],
)
def test_a_wrong_config_line_is_named(job, db, tmp_path, line, cause):
    (tmp_path / "job.ini").write_text(f"seed = 1\n{line}\n")
    error = job("--config", tmp_path / "job.ini", status=2)["error"]
    assert "job.ini:2: " in error and cause in error and not db.exists()
