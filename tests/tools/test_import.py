import json
import shutil

import h5py
import numpy as np
import pytest
import readers
from databases import sql


@pytest.fixture(scope="module")
def scene(tiepoint, rendered, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    shutil.copytree(rendered, folder / "photos/north")
    tiepoint("run", folder / "photos", folder / "scene.db", "--max-features=800")
    return folder / "scene.db"


@pytest.fixture
def text(tiepoint, scene, tmp_path):
    tiepoint("export", scene, tmp_path / "text", "--format=colmap-text")
    return tmp_path / "text"


def summary(done):
    return json.loads(done.stdout)


def as_sets(matches):
    return {pair: set(map(tuple, rows)) for pair, rows in matches.items()}


@pytest.mark.parametrize("form", ["colmap-text", "hloc"])
def test_export_then_import_gives_the_same_keypoints_and_matches(tiepoint, scene, tmp_path, form):
    tiepoint("export", scene, tmp_path / "out", "--format", form)
    copy = tmp_path / "copy.db"
    tiepoint("import", tmp_path / "out", copy, "--format", form)
    features, inliers = readers.database(scene)
    copied, raw = readers.database(copy, "matches")
    assert copied.keys() == features.keys()
    for name, (points, descriptors) in features.items():
        assert (copied[name][0][:, :2] == points[:, :2]).all()
        assert np.allclose(copied[name][0][:, 2], points[:, 2], rtol=1e-6)
        assert np.allclose(np.exp(1j * copied[name][0][:, 3]), np.exp(1j * points[:, 3]), atol=1e-5)
        assert np.abs(copied[name][1].astype(int) - descriptors).max() <= (form == "hloc")
    assert len(inliers) > 5 and as_sets(raw) == as_sets(inliers)
    verified = readers.database(copy)[1]
    assert sum(map(len, verified.values())) > 0.97 * sum(map(len, inliers.values()))
    # Imported work stands.
    again = summary(tiepoint("run", scene.parent / "photos", copy, "--json"))
    assert not any(again["done"].values())


def test_learned_features_as_hloc_writes_them(tiepoint, scene, tmp_path):
    """Half floats, long descriptors, no shapes, no photos, reversed pairs and a third outliers."""
    features, inliers = readers.database(scene)
    random = np.random.default_rng(0)
    with h5py.File(tmp_path / "feats-superpoint.h5", "w") as file:
        for name, (points, _) in features.items():
            file[f"{name}/keypoints"] = (points[:, :2] - 0.5).astype(np.float16)
            file[f"{name}/descriptors"] = random.normal(size=(256, len(points))).astype(np.float16)
            file[f"{name}/image_size"] = np.array([640, 480])
    with h5py.File(tmp_path / "feats-superpoint_matches-lightglue_pairs.h5", "w") as file:
        for (first, second), rows in inliers.items():
            partners = np.full(len(features[second][0]), -1, np.int16)
            wrong = random.choice(len(partners), len(rows) // 2)
            partners[wrong] = random.choice(len(features[first][0]), len(wrong))
            partners[rows[:, 1]] = rows[:, 0]
            group = file.create_group(f"{second.replace('/', '-')}/{first.replace('/', '-')}")
            group["matches0"] = partners
            group["matching_scores0"] = random.random(len(partners)).astype(np.float16)
    tiepoint("import", tmp_path, tmp_path / "new.db", "--format=hloc")
    found, true = as_sets(readers.database(tmp_path / "new.db")[1]), as_sets(inliers)
    kept = sum(len(rows & true[pair]) for pair, rows in found.items())
    assert kept > 0.95 * sum(map(len, true.values()))
    assert kept > 0.97 * sum(map(len, found.values()))
    tiepoint("verify", tmp_path / "new.db")
    tiepoint("export", tmp_path / "new.db", tmp_path / "mvg", "--format=openmvg")
    assert len(readers.openmvg(tmp_path / "mvg")[1]) == len(found)


def test_features_alone_can_be_matched(tiepoint, scene, text, tmp_path):
    (text / "matches.txt").unlink()
    tiepoint("import", text, tmp_path / "new.db", "--format=colmap-text")
    tiepoint("match", tmp_path / "new.db")
    found, expected = (readers.database(db, "matches")[1] for db in (tmp_path / "new.db", scene))
    assert found.keys() == expected.keys()


def test_text_as_windows_and_numpy_save_it(tiepoint, text, tmp_path):
    tiepoint("import", text, tmp_path / "clean.db", "--format=colmap-text")
    for file in (text / "features").rglob("*.txt"):
        rows = np.loadtxt(file, skiprows=1)
        np.savetxt(file, rows, header=f"{len(rows)} 128", comments="", delimiter="\t")
    matches = text / "matches.txt"
    matches.write_text(matches.read_text().replace("\n\n", "\n"), "utf-8-sig", newline="\r\n")
    tiepoint("import", text, tmp_path / "other.db", "--format=colmap-text")
    clean, other = (readers.database(tmp_path / name) for name in ("clean.db", "other.db"))
    np.testing.assert_equal(other, clean)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (
            lambda lines: [*lines[:1], "5 800", *lines[1:]],
            "matches.txt:1: a match names feature 800",
        ),
        (lambda lines: [*lines[:1], "5 -1", *lines[1:]], 'matches.txt:2: "-1"'),
        (lambda lines: ["a.jpg b.jpg", *lines], 'no features for "a.jpg"'),
        (lambda lines: lines[1:], "matches.txt:1: expected the names"),
    ],
)
def test_bad_matches_are_named_and_leave_no_database(tiepoint, text, tmp_path, damage, cause):
    matches = text / "matches.txt"
    matches.write_text("\n".join(damage(matches.read_text().splitlines())))
    done = tiepoint("import", text, tmp_path / "new.db", "--format=colmap-text", status=1)
    assert cause in done.stderr
    assert not (tmp_path / "new.db").exists()


def test_a_cut_off_feature_file_and_missing_photos_are_named(tiepoint, text, tmp_path):
    words = ("import", text, tmp_path / "new.db", "--format=colmap-text")
    shutil.rmtree(text / "images")
    assert "--images" in tiepoint(*words, status=1).stderr
    file = next((text / "features").rglob("*.txt"))
    file.write_text("\n".join(file.read_text().splitlines()[:10]))
    assert f"{file}: it announces 800 features, but holds 9" in tiepoint(*words, status=1).stderr
    assert not (tmp_path / "new.db").exists()


def test_only_force_replaces_features(tiepoint, scene, text, tmp_path):
    copy = shutil.copy(scene, tmp_path / "copy.db")
    words = ("import", text, copy, "--format=colmap-text")
    assert "--force" in tiepoint(*words, status=1).stderr
    assert copy.read_bytes() == scene.read_bytes()
    tiepoint(*words, "--force")
    tiepoint(*words)  # The same features again are no conflict.
    assert as_sets(readers.database(copy, "matches")[1]) == as_sets(readers.database(scene)[1])

    matches = text / "matches.txt"
    matches.write_text("\n".join(matches.read_text().splitlines()[:30]))
    assert "other matches" in tiepoint(*words, status=1).stderr


def test_importing_again_keeps_geometry_until_forced(tiepoint, text, db):
    words = ("import", text, db, "--format=COLMAP-text", "--json")
    verified = summary(tiepoint(*words))["pairs_verified"]
    first = "pair_id = (SELECT min(pair_id) FROM matches)"
    sql(db, f"UPDATE two_view_geometries SET rows = 0, data = NULL WHERE {first}")
    again = summary(tiepoint(*words))
    assert (again["pairs_verified"], again["done"]["pairs_checked"]) == (verified - 1, 0)
    sql(db, f"DELETE FROM matches WHERE {first}")
    assert "--force" in tiepoint(*words, status=1).stdout
    assert summary(tiepoint(*words, "--force"))["pairs_verified"] == verified


def test_features_of_other_photos_or_matches_of_other_features_are_refused(
    tiepoint, scene, tmp_path
):
    out = tmp_path / "out"
    tiepoint("export", scene, out, "--format=hloc")
    words = ("import", out, tmp_path / "new.db", "--format=hloc")
    with h5py.File(out / "features.h5", "r+") as file:
        name = "north/" + next(iter(file["north"]))
        points = file[f"{name}/keypoints"][()]
        file[f"{name}/keypoints"][()] = 2 * points
    assert "keypoints reach" in tiepoint(*words, status=1).stderr
    with h5py.File(out / "features.h5", "r+") as file:
        del file[name]
        file[f"{name}/keypoints"] = np.vstack([points, points])
    assert "are for 800 features" in tiepoint(*words, status=1).stderr


def test_the_fuller_listing_of_a_pair_counts_and_no_listing_is_reported(
    tiepoint, scene, text, tmp_path
):
    matches = text / "matches.txt"
    first, second = matches.read_text().split()[:2]
    matches.write_text(f"{second} {first}\n0 0\n\n{matches.read_text()}")
    tiepoint("import", text, tmp_path / "new.db", "--format=colmap-text")
    raw = readers.database(tmp_path / "new.db", "matches")[1]
    assert as_sets(raw) == as_sets(readers.database(scene)[1])
    matches.rename(text / "match_list.txt")
    done = tiepoint("import", text, tmp_path / "other.db", "--format=colmap-text")
    assert "no pairs in matches.txt" in done.stderr
