"""Tests the Python package, and compares its results with the command line's."""

import dataclasses
import json
import logging
import multiprocessing
import os
import shutil
import signal
import threading

import numpy as np
import pytest
from databases import content, ids, keypoints, sql
from PIL import Image

import tiepoint as tp

NAMES = "0000.jpg", "0001.jpg"


@pytest.fixture(scope="module")
def pair(small):
    """Returns the camera of two photos, the features of each, and their matches."""
    photos = [tp.read_photo(small / name) for name in NAMES]
    first, second = (tp.FeatureExtractor().extract(photo.pixels) for photo in photos)
    camera = tp.Camera("PINHOLE", 320, 240, (288, 288, 160, 120))
    return camera, first, second, tp.FeatureMatcher().match(first, second)


def as_set(matches):
    return set(map(tuple, matches.tolist()))


def test_a_job_equals_the_command_lines(photos, fresh, db, caplog):
    (photos / "empty.jpg").touch()
    seen = []
    options = {"max_features": 300, "guided": False, "camera_model": "PINHOLE", "masks": None}
    with caplog.at_level(logging.INFO, "tiepoint"):
        summary = tp.run(
            photos,
            db,
            device="cpu",
            camera_params=np.array([288, 288, 160, 120]),
            progress=lambda *update: seen.append(update),
            **options,
        )
    words = ("--max-features=300", "--no-guided", "--camera-model=PINHOLE")
    assert content(db) == fresh(*words, "--camera-params=288,288,160,120", status=3)
    assert [file["name"] for file in summary["skipped"]] == ["empty.jpg"]
    assert ("extract", 5, 5) in seen and ("match", 6, 6) in seen
    # With so few features, the job ends with a second look at the weak pairs.
    assert seen[-1][0] == "match" and seen[-1][1] == seen[-1][2] > 0
    assert {record.levelname for record in caplog.records} == {"INFO", "WARNING"}


def test_the_other_commands(photos, fresh, db, tmp_path):
    shards = [tmp_path / "0.db", tmp_path / "1.db"]
    for index, shard in enumerate(shards):
        tp.extract(photos, shard, shard=f"{index}/2", device="cpu")
    assert tp.merge(db, *shards)["pairs_pending"] == 6
    assert tp.match(db, ratio=0.7, seed=3)["pairs_verified"] > 3
    tp.match(db, reset=["ratio", "seed"])
    assert tp.verify(db)["done"]["pairs_checked"] == 6
    assert content(db) == fresh()
    pairs = tp.export(db, tmp_path / "out", format="colmap-text")["pairs_verified"]
    imported = tp.import_(tmp_path / "out", tmp_path / "b.db", format="colmap-text", images=photos)
    assert imported["pairs_verified"] == pairs


@pytest.mark.parametrize("kind", ["sift", "surf"])
def test_the_stages_and_the_reader_equal_the_command_line(tiepoint, job, photos, db, kind):
    job(f"--features={kind}", "--max-features=400", "--ratio=0.75", "--no-guided")
    extractor = tp.FeatureExtractor(device="cpu", features=kind, max_features=400)
    found = [extractor.extract(tp.read_photo(photos / name).pixels) for name in NAMES]
    matches = tp.FeatureMatcher(ratio=0.75).match(*found)
    described = json.loads(tiepoint("info", db, *NAMES[::-1], "--json").stdout)
    with tp.Database(db) as database:
        assert database.image_names() == sorted(ids(db))
        assert NAMES in database.verified_pairs() and database.gps_of(NAMES[0]) is None
        for name, ours in zip(NAMES, found, strict=True):
            stored = database.features_of(name)
            assert np.array_equal(ours.keypoints[:, :2], keypoints(db, name)[:, :2])
            assert np.allclose(ours.keypoints[:, :3], stored.keypoints[:, :3])
            assert np.array_equal(ours.descriptors, stored.descriptors)
            assert np.array_equal(ours.laplacian_signs, stored.laplacian_signs)
        assert as_set(database.matches_of(*NAMES)) == as_set(matches)
        geometry = database.geometry_of(*NAMES[::-1])
        camera = database.camera_of(NAMES[0])
    assert geometry.fundamental.ravel().tolist() == described["fundamental"]
    assert (geometry.kind, len(geometry.inliers)) == (described["kind"], described["inliers"])
    ours = tp.verify_matches(camera, found[0].keypoints, camera, found[1].keypoints, matches)
    theirs = as_set(geometry.inliers[:, ::-1])
    assert ours.outcome == "verified"
    # The inliers differ a little, because a job seeds RANSAC from the pair's features.
    assert len(as_set(ours.geometry.inliers) & theirs) > 0.95 * len(theirs)


def test_a_pose_from_positions_alone_guides_to_more_matches(pair, small):
    camera, first, second, matches = pair
    points = first.keypoints[:, :2], second.keypoints[:, :2]
    geometry = tp.verify_matches(camera, points[0], camera, points[1], matches).geometry
    rows = np.loadtxt(small.parent / "cameras.txt", usecols=range(7, 16))[:2].reshape(2, 3, 3)
    true_angle = np.arccos((np.trace(rows[1].T @ rows[0]) - 1) / 2)
    assert 2 * np.arccos(abs(geometry.rotation[0])) == pytest.approx(true_angle, abs=0.01)

    guide = tp.MatchGuide(1e-60 * geometry.fundamental, None, 1, camera, camera)
    guided = tp.FeatureMatcher().match(first, second, guide)
    assert len(guided) > len(geometry.inliers)
    a, b = (np.c_[points[i][guided[:, i]], np.ones(len(guided))] for i in (0, 1))
    lines = a @ geometry.fundamental.T, b @ geometry.fundamental
    assert np.all(
        abs((lines[0] * b).sum(1))
        <= 1.01 * np.linalg.norm(np.c_[lines[0][:, :2], lines[1][:, :2]], axis=1)
    )
    same = tp.FeatureMatcher().match(first, first, tp.MatchGuide(homography=np.eye(3)))
    assert len(same) > 0.9 * len(first) and np.array_equal(*same.T)


def test_every_layout_of_an_image_gives_its_features(pair, small):
    _, expected, _, _ = pair
    grey = tp.read_photo(small / NAMES[0]).pixels
    extractor = tp.FeatureExtractor()
    for same in (grey[..., None], np.asfortranarray(grey), Image.fromarray(grey)):
        assert np.array_equal(extractor.extract(same).descriptors, expected.descriptors)
    for alike in (np.dstack([grey] * 3), grey / np.float32(255)):
        assert len(tp.FeatureMatcher().match(extractor.extract(alike), expected)) > 0.95 * len(
            expected
        )
    mask = np.indices(grey.shape)[1] >= 160
    assert extractor.extract(grey, mask).keypoints[:, 0].min() >= 160
    blank = extractor.extract(np.zeros((1, 1), np.uint8))
    assert blank.descriptors.shape == (0, 128)
    assert tp.FeatureMatcher().match(blank, expected).shape == (0, 2)


@pytest.mark.parametrize(
    ("image", "error", "cause"),
    [
        (np.zeros((3, 40, 40), np.uint8), ValueError, r"shape \(3, 40, 40\)"),
        (np.zeros((40, 40, 4), np.uint8), ValueError, "shape"),
        (np.zeros((0, 40), np.uint8), ValueError, "shape"),
        ("photo.jpg", TypeError, "read_photo"),
        (np.full((40, 40), -1, np.float32), ValueError, "from 0 to 1"),
        (np.zeros((40, 40)), TypeError, "float64"),
        (np.full((40, 40), 255, np.float32), ValueError, "from 0 to 1"),
    ],
)
def test_a_wrong_image_is_explained(image, error, cause):
    with pytest.raises(error, match=cause):
        tp.FeatureExtractor().extract(image)


def test_other_mistakes_are_explained(pair, photos, db):
    camera, first, second, matches = pair
    match = tp.FeatureMatcher().match

    def verify(camera=camera, points=first.keypoints, matches=matches):
        tp.verify_matches(camera, points, camera, second.keypoints, matches)

    change = dataclasses.replace
    blank = np.zeros((9, 9), np.uint8)
    for mistake, error, cause in [
        (lambda: tp.run(photos, db, ratoi=1), tp.OptionError, "ratoi is not an option"),
        (lambda: tp.run(photos, db, ratio=7), ValueError, "ratio is 7"),
        (lambda: tp.run(photos, db, prune="no"), tp.OptionError, "true or false"),
        (lambda: tp.run(photos, db, ratio={}), TypeError, "dict"),
        (lambda: tp.run(photos, db, masks=["a.png"]), TypeError, "list"),
        (lambda: tp.run(photos, db, image_list=["a.jpg"]), tp.Error, 'no image is named "a.jpg"'),
        (lambda: tp.FeatureExtractor().extract(blank, blank[1:]), ValueError, "mask has the shape"),
        (lambda: tp.match(db), tp.Error, "no such database"),
        (lambda: tp.Database(db.with_name("x" * 300)), tp.Error, "name too long"),
        (lambda: tp.FeatureExtractor(ratio=0.5), tp.OptionError, "ratio is not an option"),
        (lambda: tp.FeatureExtractor(intervals=3), tp.OptionError, "not an option of sift"),
        (lambda: tp.FeatureExtractor().extract(np.float32([[np.nan, 9]])), ValueError, "0 to 1"),
        (lambda: tp.FeatureMatcher(device="cuda:99"), tp.Error, "cuda:99"),
        (lambda: match(first, first.descriptors), TypeError, "Features"),
        (
            lambda: match(first, change(first, descriptors=first.descriptors.astype(int))),
            TypeError,
            "uint8",
        ),
        (
            lambda: match(first, change(first, descriptors=first.descriptors / 2)),
            tp.Error,
            "sift and learned features cannot be matched",
        ),
        (
            lambda: match(first, change(first, keypoints=first.keypoints[1:])),
            ValueError,
            "keypoints",
        ),
        (lambda: match(first, second, tp.MatchGuide()), tp.Error, "needs a fundamental"),
        (lambda: match(first, second, tp.MatchGuide(np.zeros((3, 3)))), tp.Error, "zero"),
        (lambda: verify(camera=change(camera, params=[1])), tp.Error, "takes 4 values"),
        (lambda: verify(points=first.keypoints * np.nan), tp.Error, "not finite"),
        (lambda: verify(matches=[[0, 10**6]]), tp.Error, "1000000"),
        (lambda: verify(matches=[[0, -1]]), ValueError, "from 0 up"),
    ]:
        with pytest.raises(error, match=cause):
            mistake()
    assert not db.exists()


def test_names_that_are_not_utf8_come_through(photos, db):
    name = os.fsdecode(b"caf\xe9.jpg")
    shutil.move(photos / NAMES[0], photos / name)
    tp.extract(photos, db)
    with tp.Database(db) as database:
        assert name in database.image_names() and len(database.features_of(name)) > 0
        with pytest.raises(tp.Error, match=f"{name}x"):
            database.camera_of(f"{name}x")
    with pytest.raises(ValueError, match="closed"):
        database.image_names()


def test_the_log_escapes_a_name_as_the_command_line_does(tiepoint, photos, db, tmp_path, caplog):
    # The name has a terminal's escape, a line feed, a C1 control, a right-to-left override, a byte
    # that is not UTF-8, and a letter that needs no escaping.
    name = os.fsdecode(b"a\x1b[2J\n\xc2\x9b\xe2\x80\xae\xe9\xc3\xa9.jpg")
    (photos / name).touch()
    with caplog.at_level(logging.WARNING, "tiepoint"):
        summary = tp.extract(photos, db, device="cpu")
    (message,) = caplog.messages
    assert r"a\x1b[2J\x0a\xc2\x9b\xe2\x80\xae\xe9é.jpg" in message
    assert message in tiepoint("extract", photos, tmp_path / "other.db", status=3).stderr
    assert summary["skipped"][0]["name"].startswith("a\x1b[2J\n")


def test_ctrl_c_stops_a_job_and_keeps_its_work(survey, db, request):
    # A process that is started in the background ignores SIGINT, so Python's handler is set here.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupt(stage, done, total):
        if done > 0:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        tp.run(survey / "images", db, progress=interrupt, device="cpu", threads=1, first_octave=-2)
    assert ids(db) and not sql(db, "SELECT 1 FROM two_view_geometries")
    assert [thread.name for thread in threading.enumerate()] == ["MainThread"]
    assert tp.extract(survey / "images", db, first_octave=0)["images"] == 100


def count_features(photo):
    return len(tp.FeatureExtractor(device="cpu", threads=2).extract(tp.read_photo(photo).pixels))


def test_a_forked_child_works(small):
    expected = count_features(small / NAMES[0])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_features, [small / NAMES[0]]).get(60) == expected


def test_colmaps_zeros_are_no_geometry(job, db):
    job()
    sql(db, "UPDATE two_view_geometries SET config = 6, E = zeroblob(72), tvec = zeroblob(24)")
    with tp.Database(db) as database:
        geometry = database.geometry_of(*NAMES)
    assert (geometry.kind, geometry.essential, geometry.rotation) == (
        "planar_or_panoramic",
        None,
        None,
    )


def test_the_gil_is_released():
    """If read_photo() held the GIL, this thread could never write the photo that it waits for."""
    reading, writing = os.pipe()
    found = []
    thread = threading.Thread(target=lambda: found.append(tp.read_photo(f"/dev/fd/{reading}")))
    thread.start()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(b"P5 1000 1000 255\n" + bytes(10**6))
    thread.join()
    os.close(reading)
    assert found[0].pixels.shape == (1000, 1000)


def test_a_tensor_on_the_gpu_is_read_there(pair, small):
    try:
        import torch

        extractor = tp.FeatureExtractor(device="cuda")
    except (ImportError, tp.Error) as cause:
        assert os.environ.get("TIEPOINT_REQUIRE_GPU") != "1", cause
        pytest.skip(f"needs PyTorch and a GPU: {cause}")
    grey = tp.read_photo(small / NAMES[0]).pixels
    for image in (grey, np.dstack([grey, grey // 2, grey]) / np.float32(255)):
        expected = extractor.extract(image[:, 10:300])
        source = torch.from_numpy(image).cuda()
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
            tensor = torch.zeros_like(source)
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                torch.cuda._sleep(10**8)  # This delays the copy, so extract() must wait for it.
                tensor.copy_(source)
                found = extractor.extract(tensor[:, 10:300])
            assert len(found) > 100 and np.array_equal(found.descriptors, expected.descriptors)
    with pytest.raises(ValueError, match="contiguous"):
        extractor.extract(source.transpose(0, 1))
    with pytest.raises(TypeError, match="float32"):
        extractor.extract(source.half())
    with pytest.raises(tp.Error, match="CUDA device"):
        tp.FeatureExtractor(device="cpu").extract(source)


def test_info_report_and_devices_equal_the_command_lines(tiepoint, job, db):
    job()
    for names in (), NAMES[:1], NAMES:
        assert tp.info(db, *names) == json.loads(tiepoint("info", db, *names, "--json").stdout)
    assert tp.report(db, threads=1) == json.loads(tiepoint("report", db, "--json").stdout)
    assert tp.devices()["devices"][0]["name"] == "cpu"
    with pytest.raises(tp.Error, match="at most two"):
        tp.info(db, *NAMES, *NAMES)


def test_a_wrong_option_is_named_as_it_was_typed(photos, db):
    with pytest.raises(tp.OptionError, match=r"^max_features is 0"):
        tp.run(photos, db, max_features=0)
    few = tp.extract(photos, db, max_features=10)["features"]
    assert tp.extract(photos, db, reset=["max_features"])["features"] > few
