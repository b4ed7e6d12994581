"""Tests jobs with an extractor of learned features, which is written in NumPy alone."""

import logging
import shutil
import threading
import time

import h5py
import numpy as np
import pycolmap
import pytest
from databases import content, keypoints, verified
from numpy.lib.stride_tricks import sliding_window_view
from photo_edits import exif_with, save_mask
from PIL import Image

import tiepoint as tp


def box_mean(values, side):
    windows = sliding_window_view(np.pad(values, side // 2, "edge"), side, axis=0).mean(-1)
    return sliding_window_view(windows, side, axis=1).mean(-1)


class Patches:
    """Finds Harris corners, and describes each by the 11x11 grey values around it."""

    def __init__(self, identity="patches 1"):
        self.identity = identity
        self.shapes = []

    def __call__(self, image):
        self.shapes.append(image.shape)
        grey = box_mean(image.mean(2), 3)
        dy, dx = np.gradient(grey)
        xx, xy, yy = (box_mean(product, 3) for product in (dx * dx, dx * dy, dy * dy))
        score = (xx * yy - xy * xy) / (xx + yy + 1)
        peaks = sliding_window_view(score, (5, 5))[3:-3, 3:-3].max((2, 3))
        y, x = np.nonzero((score[5:-5, 5:-5] == peaks) & (peaks > 0.1))
        order = np.argsort(-peaks[y, x], kind="stable")[:400]
        y, x = y[order], x[order]
        patches = sliding_window_view(grey, (11, 11))[y, x].reshape(-1, 121)
        return np.c_[x, y] + 5.5, patches - patches.mean(1, keepdims=True)


def extract(photos, db, extractor, **options):
    return tp.extract(photos, db, extractor=extractor, device="cpu", **options)


def run(photos, db, extractor, **options):
    return tp.run(photos, db, extractor=extractor, device="cpu", **options)


def work_of(summary):
    return summary["done"]["images_extracted"], summary["done"]["pairs_matched"]


@pytest.fixture(scope="module")
def hall(rendered, tmp_path_factory):
    """A finished database of the rendered hall. Read-only."""
    database = tmp_path_factory.mktemp("learned") / "hall.db"
    run(rendered, database, Patches())
    return database


@pytest.mark.parametrize("width", [32, 64, 127, 128])
def test_quantised_descriptors_match_as_floats_do(width):
    random = np.random.default_rng(width)
    first = random.normal(size=(1000, width)) * random.uniform(0.5, 2, width)
    second = 7 * (first + random.normal(size=first.shape) * random.uniform(0, 1, (len(first), 1)))
    units = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (first, second)]
    angles = np.arccos(units[0] @ units[1].T)
    nearest, runner_up = np.sort(angles, 1)[:, :2].T
    positions = np.zeros((len(first), 2))
    matcher = tp.FeatureMatcher(ratio=0.8, max_distance=1.6, cross_check=False)
    matches = matcher.match(tp.Features(positions, first), tp.Features(positions, second))
    partners = np.full(len(first), -1)
    partners[matches[:, 0]] = matches[:, 1]
    expected = np.where(nearest < 0.8 * runner_up, angles.argmin(1), -1)
    assert (expected >= 0).mean() > 0.5 and (partners == expected).mean() >= 0.99


def test_a_rerun_does_only_what_is_new(photos, small, db, tmp_path):
    assert work_of(run(photos, db, Patches())) == (4, 6)
    assert work_of(run(photos, db, Patches())) == (0, 0)
    shutil.copy(small / "0004.jpg", photos)
    assert work_of(run(photos, db, Patches(), recalibrate=True)) == (1, 4)
    run(photos, tmp_path / "fresh.db", Patches())
    assert content(db) == content(tmp_path / "fresh.db") and len(verified(db)) >= 3
    assert work_of(extract(photos, db, Patches("patches 2")))[0] == 5


def test_an_extractor_without_identity_always_runs(photos, db, caplog):
    with caplog.at_level(logging.WARNING, "tiepoint"):
        for _ in range(2):
            assert work_of(extract(photos, db, lambda image: Patches()(image)))[0] == 4
    assert "identity" in caplog.text


def test_the_program_neither_replaces_nor_mixes_learned_features(job, photos, small, db):
    run(photos, db, Patches())
    learned = content(db)
    assert job()["work"][:2] == (0, 0)
    assert "patches 1" in job("--max-features=50", status=1)["error"]
    shutil.copy(small / "0004.jpg", photos)
    assert "0004.jpg" in job(status=1)["error"]
    assert content(db) == learned
    assert work_of(extract(photos, db, Patches()))[0] == 1
    assert 'from "learned" to "sift"' in job("--features=sift", command="extract")["said"]
    job(command="extract", database=db.with_name("sift.db"))
    assert tp.info(db)["options"] == tp.info(db.with_name("sift.db"))["options"]
    assert tp.info(db)["images_by_feature_type"] == {"sift": 5}


def test_the_defaults_follow_the_feature_type_and_a_choice_stays(photos, db):
    def options():
        stored = tp.info(db)["options"]
        return stored["ratio"], stored["max-features"]

    tp.extract(photos, db, device="cpu", max_features=300)
    extract(photos, db, Patches())
    assert options() == ("0.95", "300")
    run(photos, db, Patches(), ratio=0.8, reset=["max_features"])
    tp.match(db)
    assert options() == ("0.8", "4096")
    tp.match(db, reset=["ratio"])
    assert options() == ("0.95", "4096")


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
def test_a_failure_keeps_the_finished_work_and_mixes_nothing(photos, db, failure):
    class Failing(Patches):
        def __call__(self, image):
            assert threading.current_thread() is threading.main_thread()
            if len(self.shapes) == 2:
                raise failure
            return super().__call__(image)

    extract(photos, db, Patches())
    with pytest.raises(failure):
        extract(photos, db, Failing("patches 2"), threads=1)
    with pytest.raises(tp.Error, match="two extractors"):
        tp.match(db)
    seen = []
    run(photos, db, Patches("patches 2"), progress=lambda *update: seen.append(update))
    assert ("extract", 2, 2) in seen and len(verified(db)) >= 3


def test_a_failure_on_the_first_photo_leaves_the_database_as_it_was(photos, db):
    def failing(_):
        time.sleep(0.3)
        raise MemoryError

    tp.run(photos, db, device="cpu", max_features=300)
    before = tp.info(db)["options"]
    with pytest.raises(MemoryError):
        extract(photos, db, failing)
    assert tp.info(db)["options"] == before
    assert tp.run(photos, db, device="cpu")["done"]["images_extracted"] == 0


def test_the_mask_applies_before_the_limit(photos, db, tmp_path):
    save_mask(tmp_path / "mask.png")
    extract(photos, db, Patches(), masks=tmp_path / "mask.png", max_features=50)
    found, _ = Patches()(np.asarray(Image.open(photos / "0000.jpg").convert("RGB")))
    assert np.array_equal(keypoints(db, "0000.jpg"), found[found[:, 0] >= 160][:50])


def test_the_extractor_gets_an_upright_shrunk_image(tmp_path, db):
    """A red square is stored in each turn, and must be found where the file has it."""
    upright = np.zeros((200, 300, 3), np.uint8)
    upright[41:61, 221:241, 0] = 255
    (tmp_path / "photos").mkdir()
    expected = {}
    for turns, orientation in enumerate((1, 6, 3, 8)):
        stored = np.rot90(upright, turns)
        expected[f"{turns}.png"] = np.argwhere(stored[..., 0]).mean(0)[::-1] + 0.5
        exif = exif_with(Orientation=orientation)
        Image.fromarray(stored).save(tmp_path / f"photos/{turns}.png", exif=exif)

    def centre_of_red(image):
        assert image.shape == (140, 210, 3) and not image[..., 1:].any()
        y, x = ((np.indices(image.shape[:2]) + 0.5) * image[..., 0]).sum((1, 2)) / image.sum()
        assert (x, y) == pytest.approx((231 * 0.7, 51 * 0.7), abs=0.02)
        return [[x, y, 1.4, 0]], [[1.0]]

    extract(tmp_path / "photos", db, centre_of_red, max_image_size=210)
    with tp.Database(db) as database:
        for turns, (name, centre) in enumerate(expected.items()):
            ((x, y, scale, angle),) = database.features_of(name).keypoints
            assert (x, y, scale) == pytest.approx((*centre, 2), abs=0.03)
            assert np.exp(1j * angle) == pytest.approx((-1j) ** turns, abs=1e-5)


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (None, "not keypoints and descriptors"),
        (([], []), r"without features, return keypoints of the shape \(0, 2\)"),
        (([1, 1], [[1.0]]), r"keypoints have the shape \(2,\)"),
        (([[1, 1]], np.ones((1, 1, 8))), r"descriptors have the shape \(1, 1, 8\)"),
        (([[1, 1], [2]], np.ones((2, 8))), "rows of the keypoints differ in length"),
        (([[1, 1]], np.ones((2, 8))), "1 keypoints but 2 descriptors"),
        (([[1, 1]], np.ones((1, 256))), "256 values, not 1 to 128"),
        (([[1, 1]], [[1, np.nan]]), "not finite"),
        (([[1, 1]], np.ones((1, 128), np.uint8)), "uint8, not floats"),
        (([[1, 1]], np.ones((1, 128), np.int8)), "int8, not floats"),
        (([[400, 1]], [[1.0]]), "outside its image of 320x240"),
        (([[np.nan, 1]], [[1.0]]), "outside its image"),
        (([[1, 1, -1, 0]], [[1.0]]), "scale -1"),
    ],
)
def test_a_wrong_result_is_refused_with_the_photos_name(photos, db, result, cause):
    with pytest.raises(tp.Error, match=rf"000\d\.jpg: .*{cause}"):
        extract(photos, db, lambda _: result)


def test_descriptors_keep_one_width(photos, db):
    widths = iter([8, 8, 16, 16])
    with pytest.raises(tp.Error, match=r"000\d\.jpg: .* 16 values, .* earlier photos have 8"):
        extract(photos, db, lambda _: ([[1, 1]], np.ones((1, next(widths)))))


def test_wrong_arguments_are_refused(photos, db):
    with pytest.raises(TypeError, match="callable"):
        extract(photos, db, "aliked")
    with pytest.raises(tp.OptionError, match="identity"):
        extract(photos, db, Patches(""))
    with pytest.raises(tp.OptionError, match="features"):
        extract(photos, db, Patches(), features="surf")
    with pytest.raises(tp.Error, match="extractor"):
        tp.FeatureExtractor(features="learned")
    assert not db.exists()


def test_featureless_and_unreadable_photos_stop_nothing(photos, db):
    Image.new("RGB", (320, 240)).save(photos / "black.jpg")
    (photos / "empty.jpg").touch()
    summary = run(photos, db, Patches(), pairs="retrieval")
    assert summary["featureless"] == ["black.jpg"] and len(summary["skipped"]) == 1
    assert len(verified(db)) >= 3


def test_shards_merge_if_one_extractor_made_them(photos, db, tmp_path):
    shards = [tmp_path / "0.db", tmp_path / "1.db"]
    extract(photos, shards[0], Patches(), shard="0/2")
    extract(photos, shards[1], Patches("patches 2"), shard="1/2")
    with pytest.raises(tp.Error, match="patches 2"):
        tp.merge(db, *shards)
    extract(photos, shards[1], Patches(), shard="1/2")
    tp.merge(db, *shards)
    tp.match(db)
    run(photos, tmp_path / "fresh.db", Patches())
    assert content(db) == content(tmp_path / "fresh.db")


@pytest.mark.parametrize("mapper", [pycolmap.incremental_mapping, pycolmap.global_mapping])
def test_colmaps_mappers_read_the_database(hall, rendered, db, tmp_path, mapper):
    shutil.copy(hall, db)
    assert mapper(db, rendered, tmp_path)[0].num_reg_images() == 6
    # COLMAP 4 has now tagged the descriptors as SIFT's.
    assert tp.info(db)["images_by_feature_type"] == {"learned": 6}


def test_the_other_commands_work_or_refuse(hall, rendered, db, tmp_path):
    shutil.copy(hall, db)
    tp.align(db, tmp_path / "model")
    assert tp.report(db, tmp_path / "report.html")["placed"] == 6
    with pytest.raises(tp.Error, match="learned"):
        tp.localize(db, rendered / "0000.jpg")
    for name in ("colmap-text", "openmvg", "opensfm", "visualsfm", "bundler"):
        with pytest.raises(tp.Error, match="learned features"):
            tp.export(db, tmp_path / name, format=name)
    tp.export(db, tmp_path / "hloc", format="hloc")
    with h5py.File(tmp_path / "hloc/features.h5") as file:
        exported = file["0000.jpg/descriptors"][()].T
    _, given = Patches()(np.asarray(Image.open(rendered / "0000.jpg").convert("RGB")))
    given /= np.linalg.norm(given, axis=1, keepdims=True)
    assert np.abs(exported @ exported.T - given @ given.T).mean() < 0.002
