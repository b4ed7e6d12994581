"""Photos, masks and names as users really have them."""

import shutil
import unicodedata

import numpy as np
import pytest
import tifffile
from databases import ids, keypoints, sql
from photo_edits import save_mask, tag
from PIL import Image, ImageOps


def test_a_photo_gives_as_many_features_at_any_depth(job, rendered, photos, db):
    shutil.rmtree(photos)
    photos.mkdir()
    grey = np.array(ImageOps.autocontrast(Image.open(rendered / "0000.jpg").convert("L")))
    band = np.uint16(7742 + grey / 255 * 690)
    spoiled = band.copy()
    spoiled[::97, ::89], spoiled[5::97, 3::89] = 65535, 0
    with_no_data = np.float32(20 + grey / 100)
    with_no_data[:2] = -9999
    versions = [grey, np.uint16(grey) * 16, band, spoiled, np.float32(grey / 255), with_no_data]
    for number, samples in enumerate(versions):
        tifffile.imwrite(photos / f"{number}.tif", samples)
    job(command="extract")
    counts = [len(keypoints(db, name)) for name in sorted(ids(db))]
    assert counts == pytest.approx([counts[0]] * len(versions), rel=0.1) and counts[0] > 1000


def test_a_raw_file_beside_its_own_jpeg_is_no_failure(job, photos):
    for name in "0000.CR3", "0001.dng":
        (photos / name).write_bytes(b"\0\0\0\x18ftypcrx " + bytes(100))
    summary = job(command="extract")
    assert (summary["images"], summary["other_files"]) == (4, 2)
    (photos / "0000.jpg").unlink()
    assert [file["name"] for file in job(command="extract", status=3)["skipped"]] == ["0000.CR3"]


@pytest.mark.parametrize("forms", [("NFD", "NFC"), ("NFC", "NFD")])
def test_composed_and_decomposed_accents_name_the_same_photo(
    tiepoint, job, photos, db, tmp_path, forms
):
    on_disk, typed = (unicodedata.normalize(form, "\u00e9t\u00e9/caf\u00e9.jpg") for form in forms)
    (photos / on_disk).parent.mkdir()
    (photos / "0000.jpg").rename(photos / on_disk)
    save_mask(tmp_path / f"masks/{typed}.png")
    (tmp_path / "list.txt").write_text(f"{typed}\n0001.jpg\n")
    (tmp_path / "pairs.txt").write_text(f"{typed} 0001.jpg\n")
    lists = "--image-list", tmp_path / "list.txt", "--pair-list", tmp_path / "pairs.txt"
    summary = job(*lists, "--masks", tmp_path / "masks")
    assert (summary["images_masked"], summary["pairs_verified"]) == (1, 1)
    assert "verified" in tiepoint("info", db, typed, "0001.jpg").stdout

    tiepoint("export", db, tmp_path / "text", "--format=colmap-text")
    tiepoint("export", db, tmp_path / "colmap.db", "--format=colmap")
    (photos / typed).parent.mkdir()
    (photos / on_disk).rename(photos / typed)
    (photos / on_disk).parent.rmdir()
    imported = tmp_path / "imported.db"
    tiepoint("import", tmp_path / "text", imported, "--format=colmap-text", "--images", photos)
    job(database=tmp_path / "colmap.db", command="extract")
    assert typed in ids(imported) and typed in ids(tmp_path / "colmap.db")
    assert on_disk not in ids(tmp_path / "colmap.db")


@pytest.mark.parametrize("name", ["0000.jpg.TIF", "0000.JPG.png", "0000.webp", "0000.jpg.pgm"])
def test_a_mask_may_have_any_images_extension_in_any_case(job, db, tmp_path, name):
    save_mask(tmp_path / "masks" / name, lossless=True)
    job("--masks", tmp_path / "masks", command="extract")
    assert keypoints(db, "0000.jpg")[:, 0].min() >= 160


@pytest.mark.parametrize("name", ["0000_mask.png", "0000.jpg.npy", "sub/0000.png"])
def test_a_mask_folder_that_masks_nothing_is_an_error(job, tmp_path, name):
    save_mask(tmp_path / "masks" / name, format="PNG")
    assert "would be 0000.jpg.png" in job("--masks", tmp_path / "masks", status=1)["error"]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_may_be_drawn_on_the_upright_view(job, photos, db, tmp_path, orientation):
    tag(photos / "0000.jpg", Orientation=orientation)
    stored = Image.new("L", (320, 240))
    stored.paste(255, (0, 0, 200, 100))
    stored.getexif()[0x112] = orientation
    (tmp_path / "masks").mkdir()
    Image.fromarray(np.array(ImageOps.exif_transpose(stored))).save(tmp_path / "masks/0000.png")
    job("--masks", tmp_path / "masks", command="extract")
    points = keypoints(db, "0000.jpg")[:, :2]
    assert len(points) > 50 and (points.max(axis=0) <= (200, 100)).all()


@pytest.mark.parametrize("names", [("scan", "other"), ("1", "2")])
def test_photos_without_extensions_go_through_text_and_back(
    tiepoint, job, photos, db, tmp_path, names
):
    for old, new in zip(("0000.jpg", "0001.jpg"), names, strict=True):
        (photos / old).rename(photos / new)
    job()
    tiepoint("export", db, tmp_path / "text", "--format=colmap-text")
    said = tiepoint("import", tmp_path / "text", tmp_path / "new.db", "--format=colmap-text").stdout
    assert "4 images and 6 pairs" in said


@pytest.mark.parametrize("intruder", ["fire", "sky"])
def test_a_fire_or_a_cold_sky_leaves_the_scene_its_features(job, photos, db, intruder):
    scene = 29000 + 2.0 * np.asarray(Image.open(photos / "0000.jpg").convert("L"))
    y, x = np.indices(scene.shape)
    fire = 20000 * np.exp(-((x - 100) ** 2 + (y - 100) ** 2) / 200)
    extra = fire if intruder == "fire" else -400 * np.maximum(30 - y, 0)
    for photo in photos.iterdir():
        photo.unlink()
    Image.fromarray(np.uint16(scene)).save(photos / "clean.tif")
    Image.fromarray(np.uint16(scene + extra)).save(photos / "other.tif")
    job("--max-features=10000", command="extract")
    (clean,), (other,) = sql(db, "SELECT rows FROM keypoints ORDER BY image_id")
    assert other > 0.7 * clean > 300


def test_a_dull_photo_gives_as_many_features_in_a_band_as_in_8_bits(job, photos, db):
    grey = np.asarray(ImageOps.autocontrast(Image.open(photos / "0000.jpg").convert("L")))
    dull = np.uint8(0.7 * grey)
    for photo in photos.iterdir():
        photo.unlink()
    for name, values in enumerate([dull, 29000 + 3 * np.uint16(dull), 15 + np.float32(dull) / 20]):
        Image.fromarray(values).save(photos / f"{name}.tif")
    job("--max-features=10000", "--peak-threshold=0.015", command="extract")
    plain, *deep = (count for (count,) in sql(db, "SELECT rows FROM keypoints ORDER BY image_id"))
    assert plain > 50 and deep == pytest.approx([plain] * 2, rel=0.03)
