"""`--poses` and `--refine-poses`, on the rendered hall with its true cameras."""

import json
import shutil
import subprocess

import numpy as np
import pycolmap
import pytest
from databases import content, sql
from stored_models import stored_model
from true_poses import (
    FLIP,
    as_dictionary,
    centre_errors,
    degrees_between,
    transforms_of,
    true_shots,
    with_noise,
    write_colmap_text,
    write_transforms,
)

import tiepoint as tp


@pytest.fixture(scope="module")
def shots(small):
    return true_shots(small)


@pytest.fixture(scope="module")
def matched(small, tmp_path_factory):
    database = tmp_path_factory.mktemp("matched") / "scene.db"
    tp.run(small, database)
    return database


@pytest.fixture
def align(matched, small, db, tmp_path):
    """Aligns a copy of the matched database, and returns its model."""
    shutil.copy(matched, db)

    def run(**options):
        tp.align(db, tmp_path / "sparse", images=small, **options)
        return stored_model(db)

    return run


def test_run_keeps_the_poses_exactly_and_takes_their_intrinsics(
    tiepoint, small, shots, db, tmp_path
):
    poses, out = write_colmap_text(shots, tmp_path / "known"), tmp_path / "sparse"
    told = tiepoint("run", small, db, "--poses", poses, "--model", out).stdout
    assert "that of the known poses" in told
    model = stored_model(db)
    assert np.array_equal(model.qvecs, [shot.qvec for shot in shots.values()])
    assert np.array_equal(model.tvecs, [shot.tvec for shot in shots.values()])
    assert model.cameras[0] == tp.Camera("PINHOLE", 320, 240, (288, 288, 160, 120))
    assert len(model.points) > 500 and model.errors_px.mean() < 0.4
    assert pycolmap.Reconstruction(out / "0").num_points3D() == len(model.points)
    summary = tp.run(small, db, model=out)
    assert not any(summary["done"].values()) and not summary["model"]["aligned"]
    assert [camera["focal_source"] for camera in summary["cameras"]] == ["user"]


def test_every_form_gives_the_same_model(align, shots, tmp_path):
    text = write_colmap_text(shots, tmp_path / "project/sparse/0")
    (tmp_path / "binary").mkdir()
    pycolmap.Reconstruction(text).write_binary(tmp_path / "binary")
    expected = align(poses=text)
    camera = expected.cameras[0]
    forms = [
        *(tmp_path / "project", text.parent, text / "images.txt", text / "cameras.txt"),
        *(tmp_path / "binary", write_transforms(shots, tmp_path / "transforms.json"), expected),
        {name: (shot.qvec, shot.tvec, camera) for name, shot in shots.items()},
        [{"name": n, "qvec": s.qvec, "tvec": s.tvec, "camera": camera} for n, s in shots.items()],
    ]
    for poses in forms:
        model = align(poses=poses, restart=True)
        assert model.points == pytest.approx(expected.points, abs=1e-6), poses


def test_without_intrinsics_those_are_estimated(align, shots):
    matrices = {name: np.column_stack([s.rotation, s.tvec]) for name, s in shots.items()}
    model = align(poses=matrices)
    assert centre_errors(model, shots).max() < 1e-9
    assert model.cameras[0].params[0] == pytest.approx(288, rel=0.003)


def saved_as(text):
    """Yields a file's bytes as editors, other systems and scripts save it."""
    yield text.replace("\n", "\r\n").encode("utf-8-sig")
    yield text.replace("\n", "\r").encode("utf-16")
    yield text.replace("\n\n", "\n").rstrip().encode()
    yield text.replace("\n\n", "\n1.5 2.5 -1 3 4 7\n").encode()
    yield text.replace(" ", " \t").replace("\n", "  \n").encode()
    yield text.replace(".jpg", ".JPG").encode()
    yield text.replace(".jpg", "").encode()
    yield text.replace(".jpg", ".png").encode()


def test_files_as_users_save_them_give_the_same_poses(align, shots, tmp_path):
    colmap = write_colmap_text(shots, tmp_path / "known") / "images.txt"
    for file in colmap, write_transforms(shots, tmp_path / "transforms.json"):
        expected = align(poses=file)
        text = file.read_text()
        for saved in (
            *saved_as(text),
            text.replace("./images/", "C:\\\\scans\\\\images\\\\").encode(),
        ):
            file.write_bytes(saved)
            assert np.array_equal(align(poses=file).points, expected.points), saved[:200]


def test_intrinsics_are_scaled_to_the_photos_and_may_differ_between_them(align, shots, tmp_path):
    large = {n: s._replace(camera=tuple(4 * v for v in s.camera)) for n, s in shots.items()}
    large["0003.jpg"] = large["0003.jpg"]._replace(camera=(1280, 960, 1153, 1153, 640, 480))
    model = align(poses=write_transforms(large, tmp_path / "transforms.json"))
    assert [camera.params[0] for camera in model.cameras] == [288] * 3 + [288.25] + [288] * 4
    assert len(pycolmap.Reconstruction(tmp_path / "sparse/0").cameras) == 2
    nerf = {"camera_angle_x": 2 * np.arctan(160 / 288), "frames": transforms_of(shots)["frames"]}
    nerf["frames"] = [
        {key: f[key] for key in ("file_path", "transform_matrix")} for f in nerf["frames"]
    ]
    (tmp_path / "transforms.json").write_text(json.dumps(nerf))
    assert align().cameras[3].params == pytest.approx((288, 288, 160, 120))


@pytest.mark.parametrize("known", [(0, 1, 2, 3, 5), (0, 7), (2,)])
def test_photos_without_a_pose_are_placed_in_the_frame_of_the_others(align, shots, known):
    given = {name: shots[name] for name in (f"000{number}.jpg" for number in known)}
    model = align(poses=as_dictionary(given))
    assert model.names == list(shots)
    assert centre_errors(model, shots)[list(known)].max() < 1e-9
    for rotation, shot in zip(model.rotations, shots.values(), strict=True):
        assert degrees_between(rotation, shot.rotation) < 0.5
    # One pose gives no scale.
    assert len(known) == 1 or centre_errors(model, shots).max() < 0.1


def test_rough_poses_are_held_with_a_warning_or_refined_in_their_frame(align, shots, caplog):
    rough = with_noise(shots, degrees=2, metres=0.05)
    assert centre_errors(align(poses=as_dictionary(rough)), rough).max() < 1e-9
    assert "--refine-poses lets them move" in caplog.text
    model = align(refine_poses=True)
    assert model.errors_px.mean() < 0.4 and centre_errors(model, shots).max() < 0.08
    assert degrees_between(model.rotations[0], shots["0000.jpg"].rotation) < 0.7


def test_one_wrong_pose_is_named_and_refinement_replaces_it(
    align, shots, db, small, tmp_path, caplog
):
    wrong = shots | {"0004.jpg": shots["0004.jpg"]._replace(rotation=np.eye(3))}
    (piece,) = tp.align(db, tmp_path / "sparse", images=small, poses=as_dictionary(wrong))["model"][
        "pieces"
    ]
    assert "such as that of 0004.jpg" in caplog.text and piece["unconfirmed"] == ["0004.jpg"]
    assert tp.export(db, tmp_path / "splat", format="splat", images=small)["images"] == 7
    assert "0004.jpg" not in (tmp_path / "splat/transforms.json").read_text()
    assert pycolmap.Reconstruction(tmp_path / "splat/sparse/0").num_reg_images() == 7
    model = align(refine_poses=True)
    assert degrees_between(model.rotations[4], shots["0004.jpg"].rotation) < 0.3


def inverted(shot):
    return shot._replace(rotation=shot.rotation.T, centre=shot.tvec)


def with_scalar_last(shot):
    rotation = pycolmap.Rotation3d(np.roll(shot.qvec, -2)).matrix()
    return shot._replace(rotation=rotation, centre=-rotation.T @ shot.tvec)


SIDEWAYS = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
MISTAKES = {
    "y and z axes are reversed": lambda s: s._replace(rotation=FLIP @ s.rotation),
    "is the inverse": inverted,
    "order x, y, z, w": with_scalar_last,
    "camera's centre C": lambda s: s._replace(centre=-s.rotation.T @ s.centre),
    "turned about the line of sight": lambda s: s._replace(rotation=SIDEWAYS @ s.rotation),
    "left-handed": lambda s: s._replace(centre=-s.centre),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_wrong_convention_is_named(align, shots, db, tmp_path, cause):
    before = db.read_bytes()
    wrong = {name: MISTAKES[cause](shot) for name, shot in shots.items()}
    with pytest.raises(tp.Error, match=f"known: the poses contradict the matches.*{cause}"):
        align(poses=write_colmap_text(wrong, tmp_path / "known"))
    assert db.read_bytes() == before and not (tmp_path / "sparse").exists()


def test_an_inverse_in_transforms_json_and_shuffled_names_are_named(align, shots, tmp_path):
    transforms = transforms_of(shots)
    for frame in transforms["frames"]:
        frame["transform_matrix"] = np.linalg.inv(frame["transform_matrix"]).tolist()
    (tmp_path / "transforms.json").write_text(json.dumps(transforms))
    with pytest.raises(tp.Error, match=r"otherwise: each is the inverse.* exchanged$"):
        align(poses=tmp_path / "transforms.json")
    names = [f"000{number}.jpg" for number in (3, 7, 0, 5, 2, 6, 1, 4)]
    with pytest.raises(tp.Error, match="each name has its own photo's pose"):
        align(poses=as_dictionary(dict(zip(names, shots.values(), strict=True))))


def test_poses_that_share_no_pair_or_say_nothing_are_refused_too(align, shots, db):
    sql(db, "DELETE FROM two_view_geometries WHERE pair_id = 2147483647 + 8")
    ends = {
        n: shots[n]._replace(rotation=FLIP @ shots[n].rotation) for n in ("0000.jpg", "0007.jpg")
    }
    with pytest.raises(tp.Error, match=r"contradict the matches.*y and z axes"):
        align(poses=as_dictionary(ends))
    with pytest.raises(tp.Error, match="poses: the poses contradict"):
        align(poses=dict.fromkeys(shots, np.eye(4)))


def test_a_straight_walk_without_intrinsics_shows_a_wrong_convention(program, db, tmp_path):
    words = "--scene=forwards", "--images=12", "--width=400"
    subprocess.run([program.with_name("tiepoint-render"), tmp_path, *words], check=True)
    shots = true_shots(tmp_path / "images")
    tp.run(tmp_path / "images", db)
    with pytest.raises(tp.Error, match="camera's centre C"):
        tp.align(db, tmp_path / "sparse", poses={n: (s.qvec, s.centre) for n, s in shots.items()})
    tp.align(db, tmp_path / "sparse", poses=as_dictionary(shots))
    assert stored_model(db).cameras[0].params[0] == pytest.approx(360, rel=0.01)


def test_the_model_never_replaces_its_own_known_poses(job, tmp_path):
    words = "--model", tmp_path / "sparse"
    job(*words)
    assert "would replace" in job(*words, "--poses", words[1], "--force", status=1)["error"]
    assert not job(*words)["model"]["aligned"]


def test_a_run_with_wrong_poses_keeps_its_matches_and_fails_until_they_are_mended(
    job, fresh, shots, db, tmp_path
):
    poses = write_colmap_text({n: inverted(s) for n, s in shots.items()}, tmp_path / "known")
    for words in ("--poses", poses), ():
        assert "is the inverse" in job(*words, status=1)["error"]
    write_colmap_text(shots, poses)
    assert job()["work"] == (0, 0, 0) and content(db) == fresh("--poses", poses)
    job("--reset=poses")
    assert content(db) == fresh() and tp.info(db)["known_poses"] == 0


def test_the_stored_copy_serves_when_the_file_is_gone(job, photos, shots, db, tmp_path):
    poses = write_transforms(shots, tmp_path / "transforms.json")
    assert "4 of its 8 pose(s)" in job("--poses", poses)["said"]
    poses.unlink()
    summary = job("--model", tmp_path / "sparse")
    assert summary["model"]["pieces"][0]["frame"] == "poses" and "is gone" in summary["said"]
    assert "No such file" in job("--poses", poses, status=1)["error"]
    (photos / "0003.jpg").unlink()
    job("--prune")
    assert sql(db, "SELECT image_id FROM tiepoint_known_poses") == [(1,), (2,), (3,)]


def test_the_poses_reject_a_pair_that_only_they_can_tell(job, photos, shots, db, tmp_path):
    # A copy of a photo with the pose of a place far behind it stands for a look-alike.
    for name in "0002.jpg", "0003.jpg":
        shutil.copy(photos / name, photos / f"far{name}")
    turn = pycolmap.Rotation3d(np.array([0, 0, np.pi / 2])).matrix()
    far = {
        f"far{n}": s._replace(rotation=s.rotation @ turn.T, centre=turn @ s.centre + 50)
        for n, s in shots.items()
    }
    assert job()["groups"] == [sorted(photo.name for photo in photos.iterdir())]
    summary = job("--poses", write_colmap_text(shots | far, tmp_path / "known"))
    assert [len(group) for group in summary["groups"]] == [4, 2]


def test_the_poses_choose_the_pairs_of_shuffled_photos(program, db, tmp_path):
    words = "--scene=loop", "--images=80", "--width=240"
    subprocess.run([program.with_name("tiepoint-render"), tmp_path, *words], check=True)
    shots = true_shots(tmp_path / "images")
    summary = tp.run(
        tmp_path / "images", db, poses=as_dictionary(shots), neighbours=3, model=tmp_path / "sparse"
    )
    assert summary["pairs_planned"] < 80 * 79 / 2 / 2
    (piece,) = summary["model"]["pieces"]
    assert len(piece["names"]) == 80 and piece["unconfirmed"] == []


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("images.txt", "1 1 0 0 0 0 0 0 1\n", r"images.txt:1: expected IMAGE_ID"),
        ("images.txt", "1 0,5 0 0 0 0 0 0 1 0000.jpg\n", r'"0,5" is not a number'),
        ("images.txt", "1 3 2 1 1 0 0 0 1 0000.jpg\n", r"quaternion's length"),
        ("images.txt", "1 1 0 0 0 nan 0 0 1 0000.jpg\n", r"not finite"),
        ("images.txt", "1 1 0 0 0 0 0 0 1 other.jpg\n", r'none of its names, such as "other.jpg"'),
        ("images.txt", "1 1 0 0 0 0 0 0 1 a/0000.jpg\n2 1 0 0 0 1 0 0 1 b/0000.jpg", "both stand"),
        ("images.txt", "# Nothing\n", r"holds no pose"),
        ("images.bin", "\xff" * 20, r"cut off"),
        ("transforms.json", '{"frames": [{},]}', r"not valid JSON: .*line 1"),
        ("transforms.json", "[" * 100000, r"not valid JSON"),
        ("transforms.json", '{"frames": [{"file_path": "a"}]}', r'frame 1: "transform_matrix"'),
        ("transforms.json", "[1]", r'no list of "frames"'),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_with_the_cause(align, tmp_path, name, text, message):
    (tmp_path / name).write_text(text, "latin-1")
    with pytest.raises(tp.Error, match=message):
        align(poses=tmp_path / name)


def test_options_that_make_no_sense_are_refused(align, shots):
    with pytest.raises(tp.OptionError, match="goes with --poses"):
        align(refine_poses=True)
    with pytest.raises(tp.OptionError, match="cannot go with known poses"):
        align(poses=as_dictionary(shots), positions={n: s.centre for n, s in shots.items()})
    with pytest.raises(ValueError, match="holds no rotation"):
        align(poses={"0000.jpg": np.diag([1, 1, -1, 1])})
    with pytest.raises(ValueError, match="poses is empty"):
        align(poses={})
