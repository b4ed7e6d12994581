"""Every format, read back by code that shares nothing with the writer."""

import json
import os
import resource
import shlex
import shutil
import signal
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import readers
from PIL import Image

FOLDER_FORMATS = [
    "colmap-text",
    "openmvg",
    "hloc",
    "opensfm",
    "alicevision",
    "visualsfm",
    "bundler",
]
WIDTH, HEIGHT = 320, 200
X, Y, SIGMA, DEGREES = 211.5, 80.5, 6, 50  # In COLMAP's conventions.
RADIANS = np.radians(DEGREES)
# The difference of Gaussians peaks a sixth of an octave below a blob's own size.
SCALE = SIGMA / 2 ** (1 / 6)
BLOB = {
    "colmap": (X, Y, SCALE, RADIANS),
    "colmap-text": (X, Y, SCALE, RADIANS),
    "openmvg": (X - 0.5, Y - 0.5, SCALE, RADIANS),
    "alicevision": (X - 0.5, Y - 0.5, SCALE, RADIANS),
    "hloc": (X - 0.5, Y - 0.5, SCALE, DEGREES),
    "opensfm": ((X - WIDTH / 2) / WIDTH, (Y - HEIGHT / 2) / WIDTH, SCALE / WIDTH, DEGREES),
    "visualsfm": (X, Y, SCALE, 2 * np.pi - RADIANS),
    "bundler": (Y - 0.5, X - 0.5, SCALE, -RADIANS),
}


def edit(database, sql, *values):
    with closing(sqlite3.connect(database)) as db, db:
        return db.execute(sql, values).fetchall()


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def write_sfm(database, file):
    """View ids fall as image ids rise, so that every pair must be turned round."""
    rows = edit(
        database, "SELECT 4e9 - image_id, name, width, height FROM images NATURAL JOIN cameras"
    )
    views = [
        {"viewId": str(int(view)), "path": f"/data/{name}", "width": str(w), "height": str(h)}
        for view, name, w, h in rows
    ]
    file.write_text(json.dumps({"views": views}))
    return {int(view): name for view, name, _, _ in rows}


@pytest.fixture
def export(tiepoint, tmp_path):
    """Exports into tmp_path / "out", and reads that back."""

    def run(database, form, *words, status=0, **options):
        out = tmp_path / "out"
        if form == "alicevision":
            names = write_sfm(database, tmp_path / "views.sfm")
            words += ("--sfm", tmp_path / "views.sfm")
        done = tiepoint("export", database, out, "--format", form, *words, status=status, **options)
        if status != 0:
            return done.stderr
        assert "Run next" in done.stdout
        if form == "alicevision":
            return readers.alicevision(out, names)
        return getattr(readers, "database" if form == "colmap" else form.replace("-", "_"))(out)

    return run


@pytest.fixture(scope="module")
def blob(tiepoint, tmp_path_factory):
    """A round blob on a ramp, whose direction gives it its angle."""
    folder = tmp_path_factory.mktemp("blob")
    dy, dx = np.mgrid[:HEIGHT, :WIDTH] + 0.5 - np.array([Y, X])[:, None, None]
    ramp = 2.5 * (dx * np.cos(RADIANS) + dy * np.sin(RADIANS))
    grey = 110 + ramp + 70 * np.exp(-(dx**2 + dy**2) / (2 * SIGMA**2))
    colours = (grey[..., None] + [10, 0, -10]).round().clip(0, 255).astype(np.uint8)
    (folder / "photos").mkdir()
    Image.fromarray(colours).save(folder / "photos/blob.png")
    tiepoint(
        "extract",
        folder / "photos",
        folder / "blob.db",
        "--max-features=1",
        "--peak-threshold=0.02",
    )
    return folder / "blob.db"


@pytest.fixture(scope="module")
def original(tiepoint, rendered, tmp_path_factory):
    """Its ids are not in name order."""
    folder = tmp_path_factory.mktemp("scene")
    (folder / "photos").mkdir()
    for photo in sorted(rendered.iterdir())[2::-1]:
        shutil.copy(photo, folder / "photos")
        tiepoint("run", folder / "photos", folder / "scene.db", "--max-features=600")
    return folder / "scene.db"


@pytest.fixture
def scene(original, tmp_path):
    return shutil.copy(original, tmp_path / "scene.db")


@pytest.fixture(scope="module")
def surf(tiepoint, rendered, tmp_path_factory):
    database = tmp_path_factory.mktemp("surf") / "scene.db"
    tiepoint("run", rendered, database, "--features=surf", "--max-features=400")
    return database


def expected_descriptor(form, root):
    root = root / np.linalg.norm(root)
    plain = root**2 / np.linalg.norm(root**2)

    def in_vlfeat_order(values):
        return np.roll(values.reshape(16, 8)[:, ::-1], 1, axis=1).ravel()

    return {
        "openmvg": 512 * in_vlfeat_order(root),
        "alicevision": 512 * in_vlfeat_order(root),
        "hloc": root,
        "opensfm": 362 * np.sqrt(in_vlfeat_order(plain)),
        "visualsfm": 512 * plain,
        "bundler": 512 * plain,
    }.get(form, 512 * root)


@pytest.mark.parametrize("form", BLOB)
def test_a_blob_has_the_values_that_the_tool_expects(export, blob, form):
    (((point,), (descriptor,)),) = export(blob, form)[0].values()
    pixel = 1 / WIDTH if form == "opensfm" else 1
    assert point[:2] == pytest.approx(BLOB[form][:2], abs=0.05 * pixel)
    assert point[2] == pytest.approx(BLOB[form][2], rel=0.03)
    assert point[3] == pytest.approx(BLOB[form][3], abs=2 if BLOB[form][3] == DEGREES else 0.035)
    (stored,) = readers.database(blob)[0]["blob.png"][1].astype(float)
    tolerance = 1e-6 if form == "hloc" else 1
    assert descriptor == pytest.approx(
        expected_descriptor(form, stored).clip(0, 255), abs=tolerance
    )


def matched_places(features, matches, form):
    """For each pair in name order, its matches as rows of four coordinates, as COLMAP has them."""

    def places(name, indices):
        points = features[name][0][indices, :2].astype(float)
        if form == "opensfm":
            return points * 640 + [320, 240]
        points = points[:, ::-1] if form == "bundler" else points
        return points + (0 if BLOB[form][0] == X else 0.5)

    return {
        tuple(sorted(pair)): np.hstack([places(pair[i], rows[:, i]) for i in np.argsort(pair)])
        for pair, rows in matches.items()
    }


@pytest.mark.parametrize("form", ["colmap", "openmvg", "alicevision", "hloc", "opensfm"])
def test_surf_keeps_its_matches_and_descriptors(export, surf, form):
    stored, exported = readers.database(surf), export(surf, form)
    expected, found = matched_places(*stored, "colmap"), matched_places(*exported, form)
    assert len(expected) > 5 and found.keys() == expected.keys()
    for pair, rows in expected.items():
        assert np.sort(found[pair], axis=0) == pytest.approx(np.sort(rows, axis=0), abs=1e-3)
    values = stored[0]["0000.jpg"][1].astype(float)
    assert values.shape == (400, 64) and values.min() < 0
    lengths = 1 if form == "colmap" else np.linalg.norm(values, axis=1, keepdims=True)
    assert exported[0]["0000.jpg"][1] == pytest.approx(values / lengths, abs=1e-6)


@pytest.mark.parametrize("form", ["colmap-text", "visualsfm", "bundler"])
def test_surf_is_refused_where_only_sift_fits(export, surf, form):
    assert '"0000.jpg" has surf features' in export(surf, form, status=1)


@pytest.mark.parametrize("form", ["openmvg", "alicevision", "opensfm"])
def test_two_feature_types_are_refused_where_one_fits(
    tiepoint, export, original, scene, rendered, tmp_path, form
):
    photos = shutil.copytree(original.parent / "photos", tmp_path / "photos")
    (photos / "more").mkdir()
    shutil.copy(rendered / "0003.jpg", photos / "more")
    tiepoint("extract", photos / "more", scene, "--features=surf")
    assert "it holds one type" in export(scene, form, status=1)


@pytest.mark.parametrize("form", BLOB)
def test_matches_join_the_same_places(export, scene, form):
    expected = matched_places(*readers.database(scene), "colmap")
    found = matched_places(*export(scene, form), form)
    assert len(expected) == 3 and found.keys() == expected.keys()
    for pair, rows in expected.items():
        assert found[pair].shape == rows.shape
        assert np.abs(found[pair][:, None] - rows).max(axis=2).min(axis=0).max() < 1e-3


def test_opensfm_gets_colours_from_the_photo(export, blob, tmp_path):
    export(blob, "opensfm")
    with np.load(tmp_path / "out/features/blob.png.features.npz") as arrays:
        assert arrays["colors"].tolist() == [[190, 180, 170]]


@pytest.mark.parametrize(
    ("model", "params", "openmvg", "opensfm"),
    [
        (
            2,
            [320, 160, 100, 0.1],
            ("pinhole_radial_k1", "disto_k1", [0.1]),
            {"projection_type": "perspective", "focal": 1, "k1": 0.1, "k2": 0},
        ),
        (
            4,
            [320, 320, 192, 84, 0.1, 0.2, 0.3, 0.4],
            ("pinhole_brown_t2", "disto_t2", [0.1, 0.2, 0, 0.3, 0.4]),
            {
                "projection_type": "brown",
                "focal_y": 1,
                "c_x": 0.1,
                "c_y": -0.05,
                "p1": 0.3,
                "p2": 0.4,
            },
        ),
        (
            5,
            [320, 320, 160, 100, 0.1, 0.2, 0.3, 0.4],
            ("fisheye", "fisheye", [0.1, 0.2, 0.3, 0.4]),
            {"projection_type": "fisheye_opencv", "k3": 0.3, "k4": 0.4},
        ),
    ],
)
def test_cameras_are_converted(export, blob, tmp_path, model, params, openmvg, opensfm):
    database = shutil.copy(blob, tmp_path)
    edit(
        database,
        "UPDATE cameras SET model = ?, params = ?",
        model,
        np.array(params, float).tobytes(),
    )
    edit(database, "UPDATE images SET prior_tx = 0, prior_ty = 90, prior_tz = 3")
    export(database, "openmvg")
    data = json.loads((tmp_path / "out/sfm_data.json").read_text())
    view, intrinsic = data["views"][0]["value"], data["intrinsics"][0]["value"]
    assert view["ptr_wrapper"]["data"]["center"] == pytest.approx([0, 6378140, 0], abs=1e-6)
    assert intrinsic["polymorphic_id"] == intrinsic["ptr_wrapper"]["id"] == 2**31 + 2
    assert intrinsic["polymorphic_name"] == openmvg[0]
    centre = params[1:3] if model == 2 else params[2:4]
    assert list(intrinsic["ptr_wrapper"]["data"].items()) == [
        ("width", WIDTH),
        ("height", HEIGHT),
        ("focal_length", 320),
        ("principal_point", [value - 0.5 for value in centre]),
        openmvg[1:],
    ]
    export(database, "opensfm")
    name = json.loads((tmp_path / "out/exif_overrides.json").read_text())["blob.png"]["camera"]
    camera = json.loads((tmp_path / "out/camera_models_overrides.json").read_text())[name]
    assert opensfm.items() <= camera.items()


@pytest.mark.parametrize(
    ("form", "names", "cause"),
    [
        *[(form, ["a b.jpg"], "space") for form in ("colmap-text", "hloc", "visualsfm", "bundler")],
        ("openmvg", ["a/1.jpg", "b/1.jpg"], "same stem"),
        ("visualsfm", ["1.jpg", "1.png"], "same stem"),
        ("opensfm", ["a/1.jpg", "b/1.jpg"], "same file name"),
        ("hloc", ["a/1.jpg", "a-1.jpg"], "same name"),
        *[
            (form, ["../../up.jpg", "/tmp/absolute.jpg"], "plain path")
            for form in FOLDER_FORMATS
            if form != "alicevision"
        ],
    ],
)
def test_names_that_cannot_be_held_are_listed_and_nothing_is_written(
    export, scene, tmp_path, form, names, cause
):
    for image, name in enumerate(names, 1):
        edit(scene, "UPDATE images SET name = ? WHERE image_id = ?", name, image)
    message = export(scene, form, status=1)
    assert cause in message and all(name in message for name in names)
    assert list(tmp_path.iterdir()) == [scene]


@pytest.mark.parametrize("form", ["openmvg", "opensfm", "visualsfm", "bundler"])
def test_a_lens_that_cannot_be_held_is_named(export, scene, form):
    edit(
        scene,
        "UPDATE cameras SET model = 7, params = ?",
        np.array([500, 500, 320, 240, 0.9]).tobytes(),
    )
    assert "FOV" in export(scene, form, status=1)


@pytest.mark.parametrize("form", BLOB)
def test_only_force_overwrites(export, scene, tmp_path, form):
    export(scene, form)
    if form != "colmap":
        (tmp_path / "out/notes").write_text("mine")
    before = files_in(tmp_path)
    assert "--force" in export(scene, form, status=1)
    assert files_in(tmp_path) == before
    export(scene, form, "--force")
    assert files_in(tmp_path).keys() == before.keys()


@pytest.mark.parametrize("form", BLOB)
def test_a_failed_write_leaves_nothing(export, scene, tmp_path, form):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    assert "error" in export(scene, form, status=1, preexec_fn=limit_file_size)
    assert {path.name for path in tmp_path.iterdir()} <= {"scene.db", "views.sfm"}


def test_force_spares_the_database_and_the_photos(tiepoint, export, scene, original, tmp_path):
    refused = tiepoint("export", scene, scene, "--format=colmap", "--force", status=1)
    assert "being read" in refused.stderr
    photos = original.parent / "photos"
    before = files_in(photos)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/images").symlink_to(photos)
    assert "link" in export(scene, "bundler", "--force", status=1)
    inside = tiepoint("export", scene, photos / "out", "--format=bundler", status=1)
    assert "photo folder" in inside.stderr
    assert files_in(photos) == before


def test_moved_photos_are_found_with_images_and_paths_are_quoted(
    tiepoint, scene, original, tmp_path
):
    edit(scene, "UPDATE tiepoint_meta SET value = '/gone' WHERE name = 'photo_folder'")
    out = tmp_path / "it's $out"
    assert "--images" in tiepoint("export", scene, out, "--format=opensfm", status=1).stderr
    done = tiepoint(
        "export", scene, out, "--format=opensfm", "--json", "--images", original.parent / "photos"
    )
    assert shlex.split(json.loads(done.stdout)["next_commands"][0])[-1] == str(out)


@pytest.mark.parametrize(
    ("version", "image_columns", "descriptor_columns", "first_of_priors"),
    [("3.8", 10, 4, []), ("3.13", 3, 4, ["image_id"]), ("4", 3, 5, ["pose_prior_id"])],
)
def test_native_layouts(
    export, scene, tmp_path, version, image_columns, descriptor_columns, first_of_priors
):
    export(scene, "colmap", "--colmap-version", version)

    def columns(table):
        return [row[1] for row in edit(tmp_path / "out", f"PRAGMA table_info({table})")]

    assert not edit(tmp_path / "out", "SELECT name FROM sqlite_master WHERE name LIKE 'tiepoint%'")
    assert len(columns("images")) == image_columns
    assert len(columns("descriptors")) == descriptor_columns
    assert columns("pose_priors")[:1] == first_of_priors
    assert bool(columns("frames")) == (version != "3.8")


@pytest.mark.parametrize(
    "words",
    [[], ["--format=obj"], ["--format=alicevision"], ["--format=colmap", "--colmap-version=2"]],
)
def test_wrong_usage(tiepoint, scene, tmp_path, words):
    tiepoint("export", scene, tmp_path / "out", *words, status=2)
    assert not (tmp_path / "out").exists()


def test_no_link_is_made_in_a_photo_folder_within_the_output(tiepoint, photos, db, tmp_path):
    (photos / "0000.jpg").rename(photos / "0000.JPG")
    images = photos.rename(tmp_path / "images")
    tiepoint("extract", images, db)
    assert "photo folder" in tiepoint("export", db, tmp_path, "--format=bundler", status=1).stderr
    assert len(list(images.iterdir())) == 4


@pytest.mark.parametrize("form", ["opensfm", "visualsfm", "bundler"])
def test_a_photo_of_another_size_is_refused(export, job, photos, db, form):
    job(command="extract")
    Image.open(photos / "0001.jpg").resize((160, 120)).save(photos / "0001.jpg")
    assert "0001.jpg: it is 160x120" in export(db, form, status=1)


@pytest.mark.parametrize("form", ["opensfm", "visualsfm", "bundler"])
def test_a_camera_of_another_size_is_refused(export, job, db, form):
    job(command="extract")
    edit(db, "UPDATE cameras SET width = 160, height = 120")
    assert "it is 320x240, but its camera is 160x120" in export(db, form, status=1)


def test_a_format_that_only_colmap_reads_is_exported_to_it_alone(
    tiepoint, job, photos, db, tmp_path
):
    job(command="extract")
    Image.open(photos / "0001.jpg").save(photos / "0001.bmp")
    edit(db, "UPDATE images SET name = '0001.bmp' WHERE name = '0001.jpg'")
    edit(db, "DELETE FROM tiepoint_images")
    said = tiepoint("export", db, tmp_path / "out", "--format=bundler", status=1).stderr
    assert '"0001.bmp": the tool cannot read its format' in said
    tiepoint("export", db, tmp_path / "out", "--format=colmap-text")
    assert (tmp_path / "out/images/0001.bmp").is_symlink()


@pytest.mark.parametrize("version", ["3.8", "3.13", "4"])
def test_a_stored_model_with_a_photo_that_is_gone_stays_out_of_a_copy(
    tiepoint, job, photos, db, tmp_path, version
):
    job("--model", tmp_path / "sparse")
    (photos / "0000.jpg").unlink()
    job()
    before, out = db.read_bytes(), tmp_path / "copy.db"
    tiepoint("export", db, out, "--format=colmap", f"--colmap-version={version}")
    with closing(sqlite3.connect(out)) as copy:
        names = {name for (name,) in copy.execute("SELECT name FROM images")}
    assert names == {photo.name for photo in photos.iterdir()} and db.read_bytes() == before


def test_a_photo_folder_that_json_cannot_name_is_refused(export, scene, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    assert "not UTF-8" in export(scene, "openmvg", "--images", folder, status=1, errors="replace")


def test_unfinished_pairs_are_pointed_out(tiepoint, scene, tmp_path):
    edit(
        scene, "DELETE FROM two_view_geometries WHERE pair_id = (SELECT min(pair_id) FROM matches)"
    )
    said = tiepoint("export", scene, tmp_path / "out", "--format=hloc").stderr
    assert "1 pair(s) are not matched, verified or published" in said
