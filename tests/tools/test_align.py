"""`align`, `run --model` and the export of points, with pycolmap as the model's reader."""

import json
import os
import shutil
import subprocess

import numpy as np
import pycolmap
import pytest
from databases import content, ids, keypoints, sql
from photo_edits import tag
from PIL import Image

import tiepoint as tp

MODEL_FILES = {"cameras.bin", "images.bin", "points3D.bin", "rigs.bin", "frames.bin"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "sparse"


@pytest.fixture
def align(tiepoint, db, out):
    """Returns the summary's model, or what the program said if it fails."""

    def run(*words, database=db, folder=out, status=0):
        done = tiepoint("align", database, folder, "--json", *words, status=status)
        return done.stderr if status else json.loads(done.stdout)["model"] | {"said": done.stderr}

    return run


@pytest.fixture
def render(program, tmp_path):
    def run(scene, images):
        words = f"--scene={scene}", f"--images={images}", "--width=320"
        subprocess.run([program.with_name("tiepoint-render"), tmp_path / scene, *words], check=True)
        return tmp_path / scene / "images"

    return run


def files(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


def test_pycolmap_reads_what_the_summary_says_and_cannot_improve_it(job, align, db, out):
    job()
    (piece,) = align()["pieces"]
    assert set(files(out / "0")) == MODEL_FILES
    model = pycolmap.Reconstruction(out / "0")
    assert {image.name: id for id, image in model.images.items()} == ids(db)
    assert (model.num_reg_images(), model.num_points3D()) == (4, piece["points"])
    assert model.compute_mean_track_length() == pytest.approx(piece["mean_track_length"])
    for image in model.images.values():
        stored = keypoints(db, image.name)[:, :2]
        assert np.array_equal([point.xy for point in image.points2D], stored)
    model.update_point_3d_errors()
    assert model.compute_mean_reprojection_error() == pytest.approx(piece["mean_error_px"], 1e-4)
    assert model.cameras[1].focal_length == pytest.approx(288, rel=0.02)
    pycolmap.bundle_adjustment(model)
    model.update_point_3d_errors()
    assert model.compute_mean_reprojection_error() > 0.98 * piece["mean_error_px"]


def test_colmap_undistorts_it_and_adds_a_photo_from_the_database(job, photos, small, db, out):
    job()
    # The database's frames then have other ids than its images.
    sql(db, "UPDATE frames SET frame_id = frame_id + 10")
    sql(db, "UPDATE frame_data SET frame_id = frame_id + 10")
    job("--model", out)
    pycolmap.undistort_images(out / "dense", out / "0", photos)
    assert len(list((out / "dense/images").iterdir())) == 4
    shutil.copy(small / "0004.jpg", photos)
    job()
    (out / "more").mkdir()
    models = pycolmap.incremental_mapping(db, photos, out / "more", input_path=out / "0")
    assert models[0].num_reg_images() == 5


def test_it_changes_nothing_that_a_mapper_sees_and_a_rerun_nothing_at_all(job, align, db, out):
    assert job()["model"] is None
    before = content(db)
    first = align()
    assert first["aligned"] and first["written"] and content(db) == before
    stored, stamp = db.read_bytes(), (out / "0/images.bin").stat().st_ino
    assert align() == first | {"aligned": False, "written": False}
    assert job("--model", out)["model"]["written"] is False
    assert not align(folder=out / "copy")["aligned"]
    assert (db.read_bytes(), (out / "0/images.bin").stat().st_ino) == (stored, stamp)
    assert files(out / "copy/0") == files(out / "0")


def test_the_files_depend_neither_on_threads_nor_on_what_is_published(job, align, out):
    job("--model", out / "run")
    job("--tie-points=50")
    assert not align(folder=out / "thin")["aligned"]
    for threads in "1", "7":
        assert align("--restart", "--threads", threads, folder=out / f"on{threads}")["aligned"]
        assert files(out / f"on{threads}") == files(out / "run")


def test_a_new_photo_replaces_its_own_model_and_no_other_file(job, photos, small, out):
    job("--model", out)
    for name in "notes.txt", "0/notes.txt":
        (out / name).write_text("mine")
    shutil.copy(small / "0004.jpg", photos)
    assert job("--model", out)["model"]["placed"] == 5
    assert pycolmap.Reconstruction(out / "0").num_reg_images() == 5
    assert files(out)["notes.txt"] == files(out)["0/notes.txt"] == b"mine"


@pytest.mark.parametrize("name", ["0/points3D.bin", "0/images.txt", "1/cameras.bin"])
def test_another_model_is_replaced_only_by_force(job, align, out, name):
    job("--model", out)
    own = files(out)
    (out / name).parent.mkdir(exist_ok=True)
    (out / name).write_text("edited")
    assert f"{name}: it is not from this database" in align(status=1)
    assert files(out) == own | {name: b"edited"}
    align("--force")
    assert files(out) == own


def test_run_refuses_another_databases_model_before_any_work(job, out, tmp_path):
    job("--model", out)
    other = tmp_path / "other.db"
    assert "--force" in job("--model", out, database=other, status=1)["error"]
    assert not other.exists()


def test_a_damaged_model_is_aligned_again(job, align, db, out):
    job("--model", out)
    good = files(out)
    sql(db, "UPDATE tiepoint_model_points SET observations = substr(observations, 9)")
    assert align()["aligned"] and files(out) == good


def test_given_intrinsics_stay(job, out):
    words = "--camera-model=OPENCV", "--camera-params=290,289,160,120,0.01,0,0,0"
    (piece,) = job(*words, "--model", out)["model"]["pieces"]
    assert piece["cameras"] == [{"id": 1, "params": [290, 289, 160, 120, 0.01, 0, 0, 0]}]


def test_a_principal_point_is_refined_where_the_photos_show_it_off_centre(
    tiepoint, rendered, db, out
):
    photos = db.with_name("cropped")
    photos.mkdir()
    for photo in rendered.iterdir():
        Image.open(photo).crop((24, 16, 640, 480)).save(photos / photo.name, quality=95)
    (centred,) = tp.run(rendered, db.with_name("whole.db"), model=out / "whole")["model"]["pieces"]
    assert centred["cameras"][0]["params"][1:3] == [320, 240]
    (piece,) = tp.run(photos, db, model=out)["model"]["pieces"]
    assert piece["cameras"][0]["params"][1:3] == pytest.approx([296, 224], abs=2)
    (piece,) = tp.align(db, out, refine_principal_point=False)["model"]["pieces"]
    assert piece["cameras"][0]["params"][1:3] == [308, 232]


def test_points_have_the_photos_colours_once_those_are_found(job, align, photos, out, tmp_path):
    for photo in photos.iterdir():
        grey = Image.open(photo).convert("L")
        Image.merge("RGB", (grey, grey, Image.new("L", grey.size, 10))).save(photo, quality=95)
    job()
    moved = photos.rename(tmp_path / "moved")

    def mean_colour():
        points = pycolmap.Reconstruction(out / "0").points3D.values()
        return np.mean([point.color for point in points], axis=0)

    assert "no colour from 4 photo(s)" in align()["said"] and set(mean_colour()) == {128}
    assert not align("--images", moved)["aligned"]
    assert mean_colour() == pytest.approx([128, 128, 10], abs=15)


def test_the_export_of_points_aligns_and_holds_the_models_points(tiepoint, job, align, db, out):
    job()
    tiepoint("export", db, out.with_suffix(".ply"), "--format=ply")
    assert not align()["aligned"]
    model, cloud = pycolmap.Reconstruction(out / "0"), pycolmap.Reconstruction()
    cloud.import_PLY(out.with_suffix(".ply"))
    assert cloud.num_points3D() == model.num_points3D()
    for id, point in model.points3D.items():
        assert cloud.points3D[id].xyz == pytest.approx(point.xyz, rel=1e-6)
        assert np.array_equal(cloud.points3D[id].color, point.color)


def test_gps_gives_metres_east_north_and_up(job, photos, small, db, out):
    lines = (small.parent / "cameras.txt").read_text().splitlines()[2:6]
    centres = {line.split()[0]: 10 * np.array(line.split()[-3:], float) for line in lines}
    for name, (east, north, up) in centres.items():
        gps = {"LatitudeRef": "N", "Latitude": (45, 0, 10 + north / 30.87), "Altitude": 300 + up}
        tag(photos / name, gps=gps | {"LongitudeRef": "E", "Longitude": (7, 0, 10 + east / 21.9)})
    gps = job("--model", out)["model"]["pieces"][0]["gps"]
    assert gps["max_residual_m"] < 0.3 and len(gps["residuals"]) == 4
    origin = json.loads((out / "0/georeference.json").read_text())
    assert all(origin[key] == gps[key] for key in ("latitude", "longitude", "altitude"))
    seconds = np.array([origin["longitude"] - 7, origin["latitude"] - 45]) * 3600 - 10
    offset = np.array([*seconds * [21.9, 30.87], origin["altitude"] - 300])
    for image in pycolmap.Reconstruction(out / "0").images.values():
        assert image.projection_center() + offset == pytest.approx(centres[image.name], abs=0.3)
    assert not job("--model", out)["model"]["aligned"]
    (photos / "0003.jpg").unlink()
    job("--prune")
    assert sql(db, "SELECT image_id FROM tiepoint_model_images") == [(1,), (2,), (3,)]
    assert sql(db, "SELECT * FROM tiepoint_model_points") == []
    assert job("--model", out)["model"]["pieces"][0]["gps"]["latitude"] == gps["latitude"]
    for name in "0000.jpg", "0001.jpg", "0002.jpg":
        Image.open(photos / name).save(photos / name, quality="keep")
    job()
    assert sql(db, "SELECT * FROM tiepoint_model_pieces") == []


def test_the_largest_piece_is_first_and_each_other_photo_has_a_reason(tiepoint, render, db, out):
    photos = render("two-halls", 10)
    for name in "0000.jpg", "0001.jpg", "0002.jpg":
        (photos / name).unlink()
    Image.new("L", (320, 240)).save(photos / "blank.jpg")
    told = tiepoint("run", photos, db, "--model", out).stdout
    assert [pycolmap.Reconstruction(out / n).num_reg_images() for n in "01"] == [4, 3]
    assert "7 of 8 images, in 2 pieces" in told and "blank.jpg: it is in no verified pair" in told
    assert tp.align(db, out)["model"]["unplaced"] == [{"name": "blank.jpg", "reason": "no_pairs"}]


@pytest.mark.parametrize("camera", [(), ("--camera-params=288,160,120,0",)])
def test_a_panorama_gives_an_error_and_no_model(tiepoint, render, db, out, camera):
    said = tiepoint("run", render("panorama", 12), db, "--model", out, *camera, status=1).stderr
    assert "scene.db: no photo can be placed: the camera only rotated" in said
    assert not out.exists() and tp.info(db)["pairs_verified"] > 11


def test_one_photo_from_another_spot_gives_a_panorama_depth(tiepoint, render, small, db, out):
    photos = render("panorama", 6)
    shutil.copy(small / "0005.jpg", photos / "other.jpg")
    assert "7 of 7 images" in tiepoint("run", photos, db, "--model", out).stdout


def test_a_copy_of_a_photo_is_placed_but_gives_no_depth(job, photos, out):
    (photos / "0003.jpg").unlink()
    shutil.copy(photos / "0000.jpg", photos / "0002.jpg")
    assert job("--model", out)["model"]["placed"] == 3
    (photos / "0001.jpg").unlink()
    assert "moved too little" in job("--model", out, "--prune", status=1)["error"]


def test_the_folder_may_be_relative_and_new_but_no_broken_link(tiepoint, job, db, tmp_path):
    job("--model", "sparse", cwd=tmp_path, timeout=60)
    tiepoint("align", db.name, "deep/er/", cwd=tmp_path, timeout=60)
    assert files(tmp_path / "deep/er") == files(tmp_path / "sparse") != {}
    (tmp_path / "link").symlink_to("nowhere")
    assert "link: it is not a folder" in tiepoint("align", db, tmp_path / "link", status=1).stderr


def test_force_spares_a_folder_whose_number_is_no_piece(job, out):
    (out / "2024").mkdir(parents=True)
    (out / "2024/images.bin").write_text("mine")
    job("--model", out, "--force")
    assert files(out)["2024/images.bin"] == b"mine"


def test_too_few_matches_give_an_error_and_no_model(job, align, photos, out):
    job(command="extract")
    assert "no verified pair" in align(status=1)
    for name in "0002.jpg", "0003.jpg":
        (photos / name).unlink()
    job("--prune", "--max-features=100")
    assert "too few matches" in align(status=1)
    assert sorted(file.name for file in out.parent.iterdir()) == ["photos", "scene.db"]


def test_a_changed_photo_or_an_unknown_camera_model_is_refused(job, align, photos, small, db):
    job()
    shutil.copy(small / "0006.jpg", photos / "0001.jpg")
    assert "0001.jpg: it has changed" in align(status=1)
    job()
    sql(db, "DELETE FROM two_view_geometries")
    sql(db, "UPDATE cameras SET model = 99")
    assert "camera 1 cannot be aligned: its model 99" in align(status=1)


def test_a_database_that_is_in_use_still_gives_its_model(job, align, db, out):
    job()
    with tp.Database(db):
        assert "the model is not stored" in align()["said"]
    assert pycolmap.Reconstruction(out / "0").num_reg_images() == 4


def test_a_plaster_model_under_a_long_lens_is_one_true_piece(tiepoint, align, data, db, out):
    camera = "--camera-model=PINHOLE", "--camera-params=3310.4,3325.5,317.23,201.05"
    tiepoint("run", data / "dino/images", db, *camera)
    before = content(db)
    align()
    assert content(db) == before
    truth = {
        row[0]: np.array(row[7:16], float).reshape(3, 3)
        for row in map(str.split, (data / "dino/cameras.txt").read_text().splitlines()[1:])
    }
    # Each of these turns the model's frame into the true one, so they must be nearly equal.
    turns = [
        truth[image.name] @ image.cam_from_world().rotation.matrix()
        for image in pycolmap.Reconstruction(out / "0").images.values()
    ]
    assert len(turns) >= 12
    assert min(np.trace(a.T @ b) for a in turns for b in turns) > 1 + 2 * np.cos(np.radians(5))


def test_damaged_descriptors_give_a_warning_and_a_model_that_is_made_again(job, align, db):
    job("--max-features=400")
    # A bad disk fires no trigger, so the pairs stay current.
    query = (
        "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'descriptors'"
    )
    triggers = sql(db, query)
    for name, _ in triggers:
        sql(db, f"DROP TRIGGER {name}")
    sql(db, "UPDATE descriptors SET data = x'00' WHERE image_id = 2")
    for _, definition in triggers:
        sql(db, definition)
    for _ in range(2):
        model = align()
        assert model["pieces"]
        assert "descriptors of image 2 are damaged" in model["said"]


def test_it_aligns_a_database_that_colmap_made(align, photos, db, out):
    pycolmap.extract_features(db, photos, camera_mode=pycolmap.CameraMode.SINGLE)
    pycolmap.match_exhaustive(db)
    before = sql(db, "SELECT * FROM two_view_geometries"), sql(db, "SELECT * FROM cameras")
    (piece,) = align("--images", photos)["pieces"]
    assert len(piece["names"]) == 4
    assert piece["cameras"][0]["params"][0] == pytest.approx(288, rel=0.03)
    assert (
        sql(db, "SELECT * FROM two_view_geometries"),
        sql(db, "SELECT * FROM cameras"),
    ) == before
    assert not align()["aligned"]


def test_python_aligns_with_progress(photos, db, out):
    steps = {}
    summary = tp.run(photos, db, model=out, progress=lambda name, *done: steps.update({name: done}))
    assert summary["model"]["placed"] == 4 and steps["align"] == (100, 100)
    assert tp.align(db, out, restart=True, threads=1)["model"]["aligned"]


@pytest.fixture
def mapper(program, photos, db, out):
    def run(command, *words, chosen="tiepoint", status=0):
        paths = "--database_path", db, "--image_path", photos, "--output_path", out
        environment = os.environ | {"TIEPOINT_MAPPER": chosen, "TIEPOINT_COLMAP": "/bin/false"}
        words = program.with_name("tiepoint-colmap"), command, *paths, *words
        done = subprocess.run(words, capture_output=True, text=True, env=environment)
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize("command", ["mapper", "global_mapper"])
def test_the_stand_in_maps_if_it_is_asked_to(job, mapper, align, db, out, command):
    job()
    out.mkdir()
    assert mapper(command, chosen="colmap", status=1) == "" and files(out) == {}
    said = mapper(command, "--Mapper.ba_global_function_tolerance=0.000001")
    assert "whatever is given as --Mapper.ba_global_function_tolerance" in said
    assert not align()["written"]
    assert tp.info(db)["options"]["refine-principal-point"] == "false"


def test_the_stand_in_honours_or_refuses_what_changes_the_result(job, mapper, out, tmp_path):
    (camera,) = job()["cameras"]
    for flag in "--input_path=old", "--Mapper.fix_existing_frames=1", "--typo=1":
        assert flag.split("=")[0] in mapper("mapper", flag, status=1)
    assert "or neither" in mapper("mapper", "--Mapper.ba_refine_focal_length=0", status=1)
    assert "TIEPOINT_MAPPER" in mapper("mapper", chosen="other", status=1)
    project = tmp_path / "project.ini"
    project.write_text("[Mapper]\nba_refine_focal_length=false\nba_refine_extra_params=false\n")
    mapper("mapper", "--project_path", project)
    assert list(pycolmap.Reconstruction(out / "0").cameras[1].params) == camera["params"]
