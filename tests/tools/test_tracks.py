"""`export`, `info` and the Python package all give the tracks of the published inliers."""

import csv
import json
from collections import Counter, defaultdict

import numpy as np
import pytest
from databases import PAIR_BASE, components, sql

import tiepoint as tp


@pytest.fixture
def export(tiepoint, db, tmp_path):
    """Returns the rows of the CSV, without its header."""

    def run():
        tiepoint("export", db, tmp_path / "tracks.csv", "--format=tracks", "--force")
        with (tmp_path / "tracks.csv").open(newline="") as file:
            header, *rows = csv.reader(file)
        assert header == ["track", "image", "x", "y"]
        return [(int(track), name, *np.float32(xy).tolist()) for track, name, *xy in rows]

    return run


def grouped(rows):
    tracks = defaultdict(list)
    for track, *observation in rows:
        tracks[track].append(tuple(observation))
    assert list(tracks) == list(range(len(tracks)))
    return list(tracks.values())


def test_the_csv_has_the_tracks_that_a_mapper_gets(job, export, db):
    job("--tie-points=100")
    assert set(map(frozenset, grouped(export()))) == components(db)


def test_all_inliers_give_more_tracks_and_none_clashes(job, export):
    job("--tie-points=50")
    selected = len(grouped(export()))
    job("--tie-points=0")
    tracks = grouped(export())
    assert len(tracks) > selected
    assert all(len({name for name, *_ in track}) == len(track) > 1 for track in tracks)


def test_python_gives_the_same_as_arrays(job, export, photos, db):
    job()
    (photos / "0001.jpg").unlink()  # An image that is left out still has its place among the names.
    job()
    with tp.Database(db) as opened:
        tracks, names = opened.tracks(), opened.image_names()
        positions = [opened.features_of(name).keypoints[:, :2] for name in names]
    rows = zip(tracks.track, tracks.image, tracks.xy.tolist(), strict=True)
    assert [(track, names[image], *xy) for track, image, xy in rows] == export()
    assert len(tracks) > 100 and set(tracks.image) == {0, 2, 3}
    for image, feature, xy in zip(tracks.image, tracks.feature, tracks.xy, strict=True):
        assert np.array_equal(positions[image][feature], xy)


def test_info_gives_their_lengths_and_each_images_coverage(tiepoint, job, export, db):
    job("--tie-points=100")
    rows = export()
    lengths = Counter(map(len, grouped(rows)))
    told = json.loads(tiepoint("info", db, "--json").stdout)
    assert {row["length"]: row["count"] for row in told["tracks"]["lengths"]} == lengths
    assert told["tracks"]["mean_length"] == pytest.approx(len(rows) / lengths.total())
    assert [image["name"] for image in told["coverage"]] == [f"000{i}.jpg" for i in range(4)]
    for image in told["coverage"]:
        points = [(x, y) for _, name, x, y in rows if name == image["name"]]
        coverage = len({(x // 20, y // 15) for x, y in points}) / 256
        alone = tp.info(db, image["name"])
        assert image["coverage"] == alone["coverage"] == coverage
        assert alone["observations"] == len(points)
    text = tiepoint("info", db).stdout
    assert f"Tracks    {lengths.total()}, with {len(rows)}" in text
    assert f"2 images: {lengths[2]}; 3 to 4: {lengths[3] + lengths[4]}" in text


def test_info_says_the_rest_if_a_damaged_pair_gives_no_tracks(tiepoint, job, db):
    job()
    damage = "UPDATE two_view_geometries SET rows = 1, data = ?, config = 3 WHERE pair_id = ?"
    sql(db, damage, b"\xff" * 8, PAIR_BASE + 2)
    assert "0000.jpg and 0001.jpg refer to keypoints" in tiepoint("info", db).stdout
    assert tp.info(db)["tracks"] is None and tp.info(db)["pairs_verified"] == 6
    assert tp.info(db, "0003.jpg")["coverage"] is None


def test_names_stay_text(job, export, photos):
    names = ['a,"b".jpg', "=1+1.jpg", "line\nbreak é.jpg", "-2.jpg"]
    for photo, name in zip(sorted(photos.iterdir()), names, strict=True):
        photo.rename(photos / name)
    job()
    assert {row[1] for row in export()} == {names[0], "./=1+1.jpg", names[2], "./-2.jpg"}


def test_no_pairs_give_no_tracks(job, export, db):
    job(command="extract")
    assert export() == [] and tp.info(db)["tracks"]["count"] == 0
    with tp.Database(db) as opened:
        assert opened.tracks().xy.shape == (0, 2)


def test_the_export_replaces_no_file_or_folder(tiepoint, job, db, tmp_path):
    job()
    (tmp_path / "mine.csv").write_text("mine")
    for out in tmp_path / "mine.csv", tmp_path, db:
        assert str(out) in tiepoint("export", db, out, "--format=tracks", status=1).stderr
    assert (tmp_path / "mine.csv").read_text() == "mine"
