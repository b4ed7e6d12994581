"""The model's frame stays as photos come and go, and `--positions` sets it."""

import json
import shutil

import numpy as np
import pycolmap
import pytest
from stored_models import stored_model
from true_poses import centre_errors, true_shots

import tiepoint as tp


@pytest.fixture
def out(tmp_path):
    return tmp_path / "sparse"


@pytest.fixture(scope="module")
def shots(small):
    return true_shots(small)


@pytest.fixture(scope="module")
def aligned(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aligned")
    tp.run(small, folder / "scene.db", model=folder / "sparse")
    return folder / "scene.db"


@pytest.fixture
def fit(tiepoint, aligned, small, db, out, tmp_path):
    """Fits a copy of the aligned database to a file's bytes, and returns the piece or the error."""

    def run(saved, status=0):
        shutil.copy(aligned, db)
        (tmp_path / "positions.csv").write_bytes(
            saved.encode() if isinstance(saved, str) else saved
        )
        words = "--positions", tmp_path / "positions.csv", "--images", small, "--force", "--json"
        done = tiepoint("align", db, out, *words, status=status)
        return (
            done.stderr
            if status
            else json.loads(done.stdout)["model"]["pieces"][0] | {"said": done.stderr}
        )

    return run


def table(positions, row="{0},{1:.6f},{2:.6f},{3:.6f}\n"):
    return "".join(row.format(name, *xyz) for name, xyz in positions.items())


def largest_move(before, after):
    """Returns it as a share of the extent of the centres."""
    shared = [name for name in before.names if name in after.names]
    old, new = (m.centres[[m.names.index(name) for name in shared]] for m in (before, after))
    return np.linalg.norm(new - old, axis=1).max() / np.linalg.norm(np.ptp(old, axis=0))


def test_the_frame_stays_as_photos_and_options_change_until_a_restart(job, photos, small, db, out):
    job("--model", out)
    first = stored_model(db)
    for name in "0004.jpg", "0005.jpg", "0006.jpg":
        shutil.copy(small / name, photos)
    assert "keeps its frame" in job("--model", out)["said"]
    assert len(stored_model(db).names) == 7 and largest_move(first, stored_model(db)) < 0.005
    (photos / "0000.jpg").unlink()
    for words in (), ("--prune",), ("--max-features=500",), ("--camera-params=288,160,120,0",):
        job("--model", out, *words)
        assert largest_move(first, stored_model(db)) < 0.01, words
    tp.align(db, out, restart=True)
    assert largest_move(first, stored_model(db)) > 0.1


def test_a_photo_that_is_replaced_does_not_keep_its_pose(job, photos, small, shots, db, out):
    job()
    tp.align(db, out, positions={name: shot.centre for name, shot in shots.items()})
    shutil.copy(small / "0005.jpg", photos / "0000.jpg")
    assert job("--model", out)["model"]["pieces"][0]["frame"] == "positions"
    assert centre_errors(stored_model(db), shots | {"0000.jpg": shots["0005.jpg"]}).max() < 0.1


def test_the_loss_of_the_frame_is_told(job, photos, small, out):
    job("--model", out)
    for photo in sorted(small.iterdir())[4:]:
        shutil.copy(photo, photos)
    for number in range(3):
        (photos / f"000{number}.jpg").unlink()
    assert "a new frame" in job("--model", out, "--prune")["said"]


def test_positions_give_their_frame_and_units_despite_a_wrong_one(fit, shots, small, db, out):
    turn = pycolmap.Rotation3d(np.array([0.3, -1.2, 0.5])).matrix()
    truth = {
        n: s._replace(centre=3.28 * turn @ s.centre + [5e5, 4e6, 90]) for n, s in shots.items()
    }
    positions = {name: shot.centre for name, shot in truth.items()}
    positions["0002.jpg"] = positions["0002.jpg"] + [40, 0, 0]
    del positions["0006.jpg"]
    piece = fit(table(positions))
    assert piece["frame"] == "positions" and centre_errors(stored_model(db), truth).max() < 0.1
    residuals = piece["positions"]["residuals"]
    assert [one["name"] for one in residuals] == list(positions)
    (outlier,) = [one for one in residuals if one["outlier"]]
    assert outlier["name"] == "0002.jpg" and outlier["offset"] == pytest.approx(
        [-40, 0, 0], abs=0.1
    )
    written = pycolmap.Reconstruction(out / "0")
    written.update_point_3d_errors()
    assert written.compute_mean_reprojection_error() == pytest.approx(piece["mean_error_px"], 1e-3)
    for options in {"positions": db.with_name("positions.csv")}, {}:
        assert not tp.align(db, out, images=small, **options)["model"]["written"]
    tp.export(db, out / "cloud.ply", format="ply", images=small)
    assert b"property double x" in (out / "cloud.ply").read_bytes()[:200]


def test_tables_as_users_save_them_give_the_same_fit(fit, shots):
    positions = {name: shot.centre for name, shot in shots.items()}
    clean = table(positions)
    expected = fit(clean)
    for saved in (
        table(positions, "{0} {1:.6f}  {2:.6f} {3:+.6f} # Surveyed\n"),
        "Site 7\n\nPhoto;X (m);Y (m);Z (m)\n"
        + clean.replace(",", ";").replace(".", ",").replace(",jpg", ".jpg"),
        ("sep=,\nname,x,y,z\n" + clean + ",,,\nextra.jpg,,,\n")
        .replace("\n", "\r\n")
        .encode("utf-8-sig"),
        clean.replace(",", "\t").encode("utf-16"),
        "# name x y z\n" + clean.replace(",", ", "),
        table(positions, '"C:\\survey\\images\\{0}","{1:.6f}","{2:.6f}","{3:.6f}"\n'),
        "Northing,Easting,Height,Accuracy,File\n"
        + table(positions, "{2:.6f},{1:.6f},{3:.6f},0.02,{0}\n"),
        "#Label,X/Easting,Y/Northing,Z/Altitude,X error\n"
        + clean.replace(".jpg", "").replace("\n", ",\n"),
        "Image ID,Image name,h,rot_x,pos_x,pos_y,pos_z\n"
        + table(positions, "7,{0},240,0.1,{1:.6f},{2:.6f},{3:.6f}\n"),
        clean + clean,
    ):
        assert fit(saved) == expected, saved


def test_positions_that_cannot_be_right_are_refused_with_the_cause(fit, shots, aligned, db, out):
    random = np.random.default_rng(0)
    positions = {name: shot.centre for name, shot in shots.items()}
    clean = table(positions)
    for saved, message in {
        table({name: random.normal(size=3) for name in positions}): "do not fit the model",
        table(dict.fromkeys(positions, (1, 2, 3))): "all in one spot",
        "".join(clean.splitlines(True)[:2]): "only 2 placed photo(s)",
        "name,lat,lon,alt\n" + clean: "positions.csv:1: latitude and longitude",
        clean.replace("\n", ",0.5\n"): "a header must say which",
        clean + "0001.jpg,1,2\n": "positions.csv:9: expected a name",
        clean + "0001.jpg,1,2,x\n": '"x" is not a number',
        clean + "0001.jpg,1,2,3\n": "both stand for the image 0001.jpg",
        "name,a_x,b_x,y,z\n" + clean: '"a_x" and "b_x" could both be',
        table({n: xyz / 1e5 + (47, 8, 400) for n, xyz in positions.items()}): "look like latitude",
        "a.jpg;1.5;2;3\nb.jpg;1,500;2;3\n": "another decimal mark",
        clean.replace("000", "IMG"): "none of its names",
        "": "holds no line",
    }.items():
        assert message in fit(saved, status=1)
        assert db.read_bytes() == aligned.read_bytes() and not out.exists()


def test_exchanged_x_and_y_do_not_pass_in_silence(fit, shots):
    exchanged = table({name: shot.centre[[1, 0, 2]] for name, shot in shots.items()})
    assert "exchange x and y" in fit(exchanged, status=1)
