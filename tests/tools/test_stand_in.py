"""`tiepoint-colmap`, with the command lines that other tools give to COLMAP."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from databases import PAIR_BASE, content, keypoints, sql, verified
from photo_edits import save_mask
from PIL import Image

ONE_CAMERA = "--ImageReader.single_camera 1 --ImageReader.camera_model OPENCV"
SCRIPTS = {
    "nerfstudio": (
        f"{ONE_CAMERA} --SiftExtraction.use_gpu 1".split(),
        "vocab_tree_matcher --SiftMatching.use_gpu 1 --VocabTreeMatching.vocab_tree_path no.fbow",
    ),
    "gaussian-splatting": (
        f"{ONE_CAMERA} --SiftExtraction.use_gpu 1".split(),
        "exhaustive_matcher --SiftMatching.use_gpu 1",
    ),
    "instant-ngp": (
        [
            *f"{ONE_CAMERA} --ImageReader.camera_params ".split(" "),
            "--SiftExtraction.estimate_affine_shape=true",
            "--SiftExtraction.domain_size_pooling=true",
        ],
        "sequential_matcher --SiftMatching.guided_matching=true",
    ),
}


@pytest.fixture
def stand_in(program):
    return program.with_name("tiepoint-colmap")


@pytest.fixture
def colmap(stand_in, db):
    """Returns what it said."""

    def run(command, *words, status=0):
        words = [stand_in, command, "--database_path", db, *words]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


@pytest.fixture
def extract(colmap, photos):
    def run(*words, **options):
        words = ("--image_path", photos, "--SiftExtraction.use_gpu=0", *words)
        return colmap("feature_extractor", *words, **options)

    return run


def tried(db):
    return {divmod(pair, PAIR_BASE) for (pair,) in sql(db, "SELECT pair_id FROM matches")}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_scripts_commands_end_in_a_model_of_every_photo(colmap, data, db, tmp_path, script):
    pycolmap = pytest.importorskip("pycolmap")
    photos = data / "brighton-beach/images"
    extractor, matcher = SCRIPTS[script]
    colmap("feature_extractor", "--image_path", photos, *extractor)
    colmap(*matcher.split())
    options = pycolmap.IncrementalPipelineOptions(extract_colors=False, random_seed=0)
    assert pycolmap.incremental_mapping(db, photos, tmp_path, options)[0].num_reg_images() == 18


@pytest.mark.parametrize(
    ("size", "matching", "geometry"),
    [
        ("SiftExtraction", "SiftMatching", "SiftMatching"),
        ("FeatureExtraction", "FeatureMatching", "TwoViewGeometry"),
    ],
)
def test_each_spelling_is_honoured(extract, colmap, fresh, photos, db, size, matching, geometry):
    (photos / "empty.jpg").touch()
    said = extract(f"--{size}.max_image_size=300", "--SiftExtraction.first_octave", "-2")
    assert "skipped empty.jpg" in said and "whatever" not in said
    colmap("exhaustive_matcher", f"--{matching}.guided_matching=1", f"--{geometry}.max_error", "2")
    assert content(db) == fresh(
        "--max-image-size=300", "--first-octave=-2", "--max-error=2", "--tie-points=0", status=3
    )
    before = content(db)
    colmap("transitive_matcher")
    assert content(db) == before


def test_what_differs_gets_one_line(extract):
    flags = ("--SiftExtraction.estimate_affine_shape", "--SiftExtraction.domain_size_pooling")
    (line,) = extract(*(f"{flag}=1" for flag in flags)).splitlines()
    assert all(flag in line for flag in flags)
    assert not extract(*(f"{flag}=0" for flag in flags))


@pytest.mark.parametrize(
    "words",
    [
        ["--SiftExtraction.max_num_feature", "9"],
        ["--SiftMatching.max_ratio", "0.7"],
        ["--SiftExtraction.max_num_features", "many"],
        ["--SiftExtraction.upright", "maybe"],
        ["--SiftExtraction.upright"],
        ["--ImageReader.camera_model", "DOUBLE_SPHERE"],
        ["--camera_mode=4"],
        ["stray"],
    ],
)
def test_a_wrong_flag_is_named(extract, db, words):
    assert words[0].split("=")[0] in extract(*words, status=1)
    assert not db.exists()


def test_a_project_file_serves_each_command(stand_in, colmap, fresh, photos, db, tmp_path):
    project = tmp_path / "project.ini"
    text = f"""log_level=0\ndatabase_path={db}\nimage_path={photos}
        [ImageReader]\nsingle_camera_per_image=true\ncamera_params=\nmask_path=
        [SiftExtraction]\nuse_gpu=false\nmax_num_features=300\n[SiftMatching]\nmax_error=3
        [SequentialMatching]\noverlap=1\n[Mapper]\nmin_model_size=3\n"""
    project.write_text(text, encoding="utf-8-sig", newline="\r\n")
    subprocess.run([stand_in, "feature_extractor", "--project_path", project], check=True)
    colmap("exhaustive_matcher", "--project_path", project, "--TwoViewGeometry.max_error=2")
    assert content(db) == fresh(
        "--cameras=image", "--max-features=300", "--max-error=2", "--no-guided", "--tie-points=0"
    )
    project.write_text("[SiftMatching]\nmax_ration=0.5\n")
    assert "project.ini:2: " in colmap("spatial_matcher", "--project_path", project, status=1)


def test_each_list_of_photos_keeps_its_own_camera(extract, colmap, photos, db, tmp_path):
    for index, focal in enumerate((288, 288, 300)):
        (tmp_path / "list.txt").write_text(f"{index:04}.jpg\n")
        camera = ("--ImageReader.camera_params", f"{focal}, 160, 120, 0")
        extract(
            "--image_list_path", tmp_path / "list.txt", "--ImageReader.single_camera=1", *camera
        )
    colmap("exhaustive_matcher")
    rows = sql(
        db, "SELECT camera_id, params FROM images JOIN cameras USING (camera_id) ORDER BY name"
    )
    assert [(camera, np.frombuffer(params)[0]) for camera, params in rows] == [
        (1, 288),
        (2, 288),
        (3, 300),
    ]


@pytest.mark.parametrize("edits", [False, True])
def test_lists_keep_their_cameras_when_run_again(extract, db, tmp_path, edits):
    for names in ("0000.jpg\n0001.jpg", "0002.jpg\n0003.jpg") * 2:
        (tmp_path / "list.txt").write_text(names)
        extract("--image_list_path", tmp_path / "list.txt", "--ImageReader.single_camera=1")
        if edits:
            sql(db, "UPDATE cameras SET prior_focal_length = 1 WHERE camera_id = 1")
    assert sql(db, "SELECT camera_id FROM images ORDER BY name") == [(1,), (1,), (2,), (2,)]


def test_a_videos_options_stay(extract, job, db):
    job("--frame-rate=5", command="extract")
    extract()
    assert dict(sql(db, "SELECT * FROM tiepoint_options"))["frame-rate"] == "5"


def test_camera_flags_are_for_new_photos_unless_there_are_none(extract, db, tmp_path):
    def focals():
        rows = sql(db, "SELECT params FROM images JOIN cameras USING (camera_id) ORDER BY name")
        return [np.frombuffer(params)[0] for (params,) in rows]

    (tmp_path / "list.txt").write_text("0000.jpg\n0001.jpg\n")
    listed = ("--image_list_path", tmp_path / "list.txt", "--ImageReader.camera_params")
    for focal in (288, 300):
        assert "prune" not in extract(*listed, f"{focal},160,120,0")
        extract()
        assert focals() == [focal, focal, 384, 384]


def test_masks_that_are_left_out_stay_but_do_not_reach_another_list(extract, db, tmp_path):
    def lowest(name):
        return keypoints(db, name)[:, 1].max()

    mask = np.zeros((240, 320), np.uint8)
    mask[:120] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    masked = ("--ImageReader.camera_mask_path", tmp_path / "mask.png")
    extract(*masked)
    extract()
    assert lowest("0000.jpg") <= 120
    extract(*masked, "--ImageReader.mask_path=")
    assert lowest("0000.jpg") <= 120
    extract("--ImageReader.mask_path", "")
    assert lowest("0000.jpg") > 120

    db.unlink()
    for name, flags in ("0000.jpg", masked), ("0001.jpg", ()):
        (tmp_path / "list.txt").write_text(name)
        extract("--image_list_path", tmp_path / "list.txt", *flags)
    assert lowest("0000.jpg") <= 120 < lowest("0001.jpg")


def test_pruning_keeps_the_photos_of_earlier_lists(extract, job, tmp_path):
    for names in "0000.jpg\n0001.jpg", "0002.jpg\n0003.jpg":
        (tmp_path / "list.txt").write_text(names)
        extract("--image_list_path", tmp_path / "list.txt")
    assert job("--prune")["images"] == 4


def test_matchers_add_their_pairs(extract, colmap, photos, db, tmp_path):
    (photos / "empty.jpg").touch()
    extract()
    (tmp_path / "pairs.txt").write_text("0000.jpg 0001.jpg\n0000.jpg empty.jpg\n")
    assert "changes" not in colmap("matches_importer", "--match_list_path", tmp_path / "pairs.txt")
    assert tried(db) == {(1, 2)}
    colmap("sequential_matcher", "--SequentialMatching.overlap=1")
    assert tried(db) == {(1, 2), (2, 3), (3, 4)}
    colmap("transitive_matcher", "--TransitiveMatching.num_iterations=1")
    assert len(tried(db)) == 5 and (1, 4) not in tried(db)
    colmap("transitive_matcher")
    assert len(tried(db)) == 6


@pytest.mark.parametrize("kind", ["raw", "inliers"])
def test_listed_matches_are_stored_and_verified(extract, colmap, job, db, tmp_path, kind):
    job(database=tmp_path / "whole.db")
    (blob,) = sql(tmp_path / "whole.db", "SELECT data FROM matches ORDER BY pair_id")[0]
    lines = [f"{b} {a}" for a, b in np.frombuffer(blob, np.uint32).reshape(-1, 2)]
    listed = tmp_path / "matches.txt"
    words = ("matches_importer", "--match_list_path", listed, "--match_type", kind)
    extract()
    listed.write_text("\n".join(["0001.jpg 0000.jpg", *lines, "", "0001.jpg 0002.jpg", "0 99999"]))
    assert "feature 99999 of 0002.jpg" in colmap(*words, status=1) and not tried(db)
    listed.write_text("\n".join(["0001.jpg 0000.jpg", *lines]))
    assert ("verifies them" in colmap(*words)) == (kind == "inliers")
    assert sql(db, "SELECT data FROM matches") == [(blob,)]
    assert sql(db, "SELECT rows FROM two_view_geometries")[0][0] > 0.8 * len(lines)
    assert "have matches already" in colmap(*words)


def test_other_commands_reach_the_real_colmap_and_never_itself(stand_in, tmp_path):
    link, copy, script, real = programs = [tmp_path / name / "colmap" for name in "abcd"]
    for program in programs:
        program.parent.mkdir()
    link.symlink_to(stand_in)
    shutil.copy(stand_in, copy)
    script.write_text(f'#!/bin/sh\nexec "{stand_in}" "$@"\n')
    script.chmod(0o755)

    def run(*words, **more):
        env = {"PATH": os.pathsep.join(str(program.parent) for program in programs), **more}
        return subprocess.run([link, *words], env=env, capture_output=True, text=True, timeout=60)

    assert run("mapper").returncode == 1 and "needs the real COLMAP" in run("mapper").stderr
    real.write_text('#!/bin/sh\nprintf "[%s]" "$@"; exit 7\n')
    real.chmod(0o755)
    done = run("mapper", "--path", "it's $here", "")
    assert (done.returncode, done.stdout) == (7, "[mapper][--path][it's $here][]")
    assert run("-h").stdout == "[-h]"
    assert "--FeatureMatching.use_gpu" in run("exhaustive_matcher", "-h").stdout
    assert run("gui", TIEPOINT_COLMAP=str(real), PATH="").stdout == "[gui]"
    assert "TIEPOINT_COLMAP" in run("gui", TIEPOINT_COLMAP=str(link)).stderr


def write_list(path, *numbers):
    path.write_text("\n".join(f"{number:04}.jpg" for number in numbers))
    return "--image_list_path", path


def camera_ids(db):
    return [camera for (camera,) in sql(db, "SELECT camera_id FROM images ORDER BY name")]


def test_single_camera_off_gives_photos_without_exif_a_camera_each(extract, db):
    extract("--ImageReader.single_camera=0")
    assert len(set(camera_ids(db))) == 4


def test_new_photos_get_the_existing_camera_that_is_named(extract, colmap, db, tmp_path):
    fisheye = "--ImageReader.camera_model=OPENCV_FISHEYE"
    params = "--ImageReader.camera_params=270,270,160,120,0.3,0.1,0,0"
    extract(*write_list(tmp_path / "old.txt", 0, 1), fisheye, params)
    new = write_list(tmp_path / "new.txt", 2, 3)
    assert "no camera 5" in extract(*new, "--ImageReader.existing_camera_id=5", status=1)
    for _ in range(2):
        extract(*new, "--ImageReader.existing_camera_id=1", "--ImageReader.single_camera=1")
        colmap("exhaustive_matcher")
        assert camera_ids(db) == [1, 1, 1, 1]


def test_lists_with_other_feature_flags_are_matched_or_refused(extract, colmap, db, tmp_path):
    extract(*write_list(tmp_path / "old.txt", 0, 1), "--SiftExtraction.max_num_features=800")
    new = write_list(tmp_path / "new.txt", 2, 3)
    assert "normalisation" in extract(*new, "--descriptor_normalization=l2", status=1)
    extract(*new, "--SiftExtraction.max_num_features=400")
    colmap("exhaustive_matcher")
    assert len(verified(db)) == 6


def test_each_list_keeps_its_own_masks(extract, colmap, db, tmp_path):
    for number, left in (0, 200), (1, 100):
        save_mask(tmp_path / f"{number}.png", left)
        mask = "--ImageReader.camera_mask_path", tmp_path / f"{number}.png"
        extract(*write_list(tmp_path / "list.txt", number), *mask)
    extract(*write_list(tmp_path / "list.txt", 2))
    extract("--SiftExtraction.max_num_features=500")
    colmap("exhaustive_matcher")
    lefts = [keypoints(db, f"{number:04}.jpg")[:, 0].min() // 100 for number in range(4)]
    assert lefts == [2, 1, 0, 0]


def test_photos_from_a_second_folder_are_added_beside_the_first(
    colmap, extract, small, db, tmp_path
):
    extract()
    (tmp_path / "query").mkdir()
    shutil.copy(small / "0004.jpg", tmp_path / "query")
    colmap("feature_extractor", "--image_path", tmp_path / "query")
    colmap("exhaustive_matcher")
    assert len(verified(db)) == 10


@pytest.mark.parametrize(
    ("words", "pairs"),
    [([], 1), (["--SpatialMatching.ignore_z=1"], 3), (["--SpatialMatching.is_gps=0"], 1)],
)
def test_spatial_matching_keeps_to_its_distance(colmap, extract, db, words, pairs):
    extract()
    # In metres the first three are close but for their heights, and in degrees nearly so.
    sql(db, "UPDATE images SET prior_tx = 40 + 1e-5 * image_id, prior_ty = 0, prior_tz = 0")
    sql(db, "UPDATE images SET prior_tz = 500 WHERE image_id = 3")
    sql(db, "UPDATE images SET prior_ty = 120 WHERE image_id = 4")
    colmap("spatial_matcher", "--SpatialMatching.max_distance=100", *words)
    assert len(tried(db)) == pairs


@pytest.mark.parametrize(
    "words",
    [
        "feature_extractor --ImageReader.mask_path=a --ImageReader.camera_mask_path=b.png",
        "feature_extractor --FeatureExtraction.type=ALIKED_N16ROT",
        "feature_extractor --ImageReader.default_focal_length_factor=0.5",
        "exhaustive_matcher --FeatureMatching.type=SIFT_LIGHTGLUE",
        "exhaustive_matcher --FeatureMatching.skip_image_pairs_in_same_frame=1",
        "exhaustive_matcher --TwoViewGeometry.multiple_models=1",
        "vocab_tree_matcher --VocabTreeMatching.match_list_path=queries.txt",
    ],
)
def test_a_flag_that_asks_for_another_result_is_an_error(colmap, db, words):
    assert "run the real COLMAP" in colmap(*words.split(), status=1) and not db.exists()


def test_colmap_4_2s_project_file_is_understood(colmap, extract, db, tmp_path):
    (tmp_path / "project.ini").write_text(
        "[TwoViewGeometry]\nuse_degensac=false\nuse_sampson_refinement=true\nmultiple_models=false\n"
        "[SequentialMatching]\nloop_detection_min_index_distance=0\n"
        "[LomaExtraction]\nuse_bf16=false\n[LomaMatching]\nmin_score=0.1\n"
    )
    extract("--project_path", tmp_path / "project.ini")
    colmap("sequential_matcher", "--project_path", tmp_path / "project.ini")
    assert len(verified(db)) == 6


def test_the_automatic_reconstructor_finds_the_front_ends_work_done(stand_in, photos, tmp_path):
    real = tmp_path / "real"
    real.write_text('#!/bin/sh\necho "$@"\ncp database.db seen.db\n')
    real.chmod(0o755)
    words = ["automatic_reconstructor", "--workspace_path", ".", "--image_path", str(photos)]
    words += ["--dense", "0", "--single_camera=1", "--camera_model", "RADIAL"]
    environment = os.environ | {"TIEPOINT_COLMAP": str(real)}
    done = subprocess.run(
        [stand_in, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stdout.splitlines()[-1] == " ".join(words)
    assert len(verified(tmp_path / "seen.db")) == 6
    assert sql(tmp_path / "seen.db", "SELECT model FROM cameras") == [(3,)]
