"""Tests scenes of several clips and photos, and what a clip tells its frames."""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pycolmap
import pytest
from databases import content, ids, sql
from PIL import Image
from random_cases import THOROUGH

sys.path.append(str(Path(__file__).parents[2] / "bench"))

from spherical import with_spherical_metadata

QUICK = "--device=cpu", "--max-features=200", "--json"
H264 = "-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p"
EVERY_FRAME = "--frame-rate=2"


def ffmpeg(*words):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, words)], check=True)


def part_of(photos, first, count):
    """Returns ffmpeg's input options for `count` numbered photos, at two a second."""
    return "-framerate", 2, "-start_number", first, "-t", count / 2, "-i", photos / "%04d.jpg"


@pytest.fixture(scope="module")
def shoot(small, tmp_path_factory):
    """A folder with two clips of three frames each, and two photos. Read-only."""
    folder = tmp_path_factory.mktemp("shoot")
    (folder / "day").mkdir()
    ffmpeg(*part_of(small, 0, 3), *H264, folder / "a.mp4")
    ffmpeg(*part_of(small, 3, 3), *H264, folder / "day/b.MOV")
    shutil.copy(small / "0006.jpg", folder)
    shutil.copy(small / "0007.jpg", folder / "day")
    return folder


@pytest.fixture
def folder(shoot, tmp_path):
    """A copy of that, to change."""
    return shutil.copytree(shoot, tmp_path / "shoot")


@pytest.fixture
def run(tiepoint, db):
    """Runs a quick job on a clip or a folder. Returns its summary, with what it said."""

    def run_job(images, *words, command="extract", database=db, **options):
        done = tiepoint(command, images, database, *QUICK, *words, **options)
        return json.loads(done.stdout) | {"said": done.stderr}

    return run_job


@pytest.fixture
def no_ffmpeg(tmp_path):
    return {"env": {"PATH": str(tmp_path)}}


def frames_of(clip, numbers=range(3)):
    return {str(Path(clip, f"frame_{number:06}.jpg")) for number in numbers}


SHOOT = frames_of("a.mp4") | frames_of("day/b.MOV") | {"0006.jpg", "day/0007.jpg"}


def files(folder):
    """Returns the bytes of every file under the folder, by its relative path."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def visible(folder):
    return {name for name in files(folder) if not Path(name).name.startswith(".")}


def cameras(db):
    """Returns the sets of image names that share a camera, sorted by their first names."""
    groups = sql(db, "SELECT group_concat(name) FROM images GROUP BY camera_id")
    return sorted((set(names.split(",")) for (names,) in groups), key=min)


def test_clips_and_stills_of_a_real_walk_give_one_model(tiepoint, data, tmp_path, db):
    frames, folder = data / "new-tsukuba/images", tmp_path / "shoot"
    folder.mkdir()
    for first in 0, 25, 50:
        source = "-framerate", 30, "-start_number", first, "-i", frames / "rgb_%05d.jpg"
        ffmpeg(*source, "-frames:v", 25, *H264, folder / f"from{first}.mp4")
        shutil.copy(frames / f"rgb_{first + 12:05}.jpg", folder)
    tiepoint("run", folder, db, "--max-frames=12", "--max-features=800", "--model", tmp_path / "m")
    model = pycolmap.Reconstruction(tmp_path / "m/0")
    assert model.num_reg_images() == len(ids(db)) == 15


def test_every_name_resolves_in_the_frames_folder_and_the_photos_stay_untouched(
    tiepoint, run, shoot, folder, db, no_ffmpeg
):
    assert run(folder, EVERY_FRAME)["other_files"] == 0
    assert set(ids(db)) == visible(db.with_suffix(".frames")) == SHOOT
    export = "export", db, folder / "out", "--format=bundler"
    assert "it lies in the photo folder" in tiepoint(*export, status=1).stderr
    assert files(folder) == files(shoot)
    assert frames_of("a.mp4") in cameras(db) and frames_of("day/b.MOV") in cameras(db)
    assert not any(run(folder, **no_ffmpeg)["done"].values())


def test_a_clip_joins_photos_or_clips_and_only_it_is_decoded(run, folder, db, tmp_path):
    for clip in "a.mp4", "day/b.MOV":
        (folder / clip).rename(tmp_path / Path(clip).name)
    run(folder, EVERY_FRAME)
    assert not db.with_suffix(".frames").exists()
    log, logger = tmp_path / "log", tmp_path / "bin/ffmpeg"
    logger.parent.mkdir()
    real = shutil.which("ffmpeg")
    logger.write_text(f'#!/bin/sh\nreadlink /dev/fd/4 >>{log}\nexec {real} "$@"\n')
    logger.chmod(0o755)
    env = os.environ | {"PATH": f"{logger.parent}:{os.environ['PATH']}"}
    for clip in "day/b.MOV", "a.mp4":
        log.write_text("")
        (tmp_path / Path(clip).name).rename(folder / clip)
        assert run(folder, env=env)["done"]["images_extracted"] == 3
        assert set(log.read_text().splitlines()) == {str(folder / clip)}
    run(folder, EVERY_FRAME, database=tmp_path / "fresh.db")
    assert content(db) == content(tmp_path / "fresh.db")


@pytest.mark.parametrize("is_record_old", [False, True])
def test_a_second_clip_goes_beside_the_first(run, folder, db, is_record_old):
    frames = db.with_suffix(".frames")
    run(folder / "a.mp4", EVERY_FRAME)
    if is_record_old:  # Release 0.1 wrote only these two lines.
        record = frames / ".tiepoint-frames"
        record.write_text("".join(record.read_text().splitlines(keepends=True)[:2]))
    assert run(folder / "day/b.MOV")["done"]["images_extracted"] == 3
    assert set(ids(db)) == visible(frames) == frames_of("") | frames_of("b.MOV")
    os.utime(folder / "a.mp4", (0, 0))
    again = run(folder / "a.mp4")
    assert not any(again["done"].values()) and again["missing"] == []
    assert run(folder)["done"]["images_extracted"] == 2
    assert set(ids(db)) == visible(frames) == SHOOT - frames_of("a.mp4") | frames_of("")


def test_a_clip_that_is_renamed_copied_or_gone_loses_nothing(run, folder, db, no_ffmpeg):
    run(folder, EVERY_FRAME)
    (folder / "a.mp4").rename(folder / "day/c.mp4")
    shutil.copy(folder / "day/c.mp4", folder / "z.mp4")
    renamed = run(folder, **no_ffmpeg)
    assert (renamed["done"]["images_renamed"], renamed["done"]["images_extracted"]) == (3, 0)
    assert "z.mp4, a copy of day/c.mp4" in renamed["said"]
    (folder / "day/b.MOV").unlink()
    (folder / "0006.jpg").unlink()
    assert set(run(folder)["missing"]) == frames_of("day/b.MOV") | {"0006.jpg"}
    run(folder, "--prune")
    assert set(ids(db)) == frames_of("day/c.mp4") | {"day/0007.jpg"}
    assert visible(db.with_suffix(".frames")) == set(ids(db)) | frames_of("day/b.MOV")


def test_a_subfolder_is_a_part_of_the_scene(run, folder, small, db, tmp_path):
    run(folder, EVERY_FRAME)
    shutil.copy(small / "0001.jpg", folder)
    shutil.copy(small / "0002.jpg", folder / "day")
    run(folder / "day", "--prune")
    assert set(ids(db)) == SHOOT | {"day/0002.jpg"}
    run(folder)
    run(folder, EVERY_FRAME, database=tmp_path / "fresh.db")
    assert content(db) == content(tmp_path / "fresh.db")


def test_photos_keep_their_work_when_the_folder_above_is_given(run, folder, db):
    run(folder / "day", EVERY_FRAME)
    done = run(folder)["done"]
    assert (done["images_renamed"], done["images_extracted"]) == (4, 4)
    assert set(ids(db)) == visible(db.with_suffix(".frames")) == SHOOT


def test_a_users_link_among_the_frames_stays(run, folder, small, db):
    run(folder, EVERY_FRAME)
    (link := db.with_suffix(".frames") / "mine.jpg").symlink_to(small / "0001.jpg")
    assert "it holds mine.jpg" in run(folder, status=1)["error"]
    assert link.exists()


@pytest.mark.parametrize("is_first_away", [False, True])
def test_another_shoots_clips_replace_nothing_unasked(
    run, folder, small, db, tmp_path, is_first_away
):
    run(folder, EVERY_FRAME)
    if is_first_away:
        folder.rename(tmp_path / "away")
    before = content(db), files(db.with_suffix(".frames"))
    (other := tmp_path / "other").mkdir()
    ffmpeg(*part_of(small, 5, 2), *H264, other / "c.mp4")
    shutil.copy(small / "0000.jpg", other / "0006.jpg")
    assert "these are not the clips" in run(other, status=1)["error"]
    assert (content(db), files(db.with_suffix(".frames"))) == before
    run(other, "--force", "--prune")
    assert set(ids(db)) == frames_of("c.mp4", range(2)) | {"0006.jpg"}


def test_frames_under_the_photo_folder_are_not_taken_twice(run, folder):
    run(folder / "a.mp4", EVERY_FRAME, database=folder / "alone.db")
    for name in "first.db", "second.db", "first.db":
        run(folder, EVERY_FRAME, database=folder / name)
        assert set(ids(folder / name)) == SHOOT


@pytest.mark.parametrize("pruning", [False, True])
def test_frames_stay_the_databases_while_its_clips_are_passed_over(
    tiepoint, run, folder, db, tmp_path, pruning
):
    frames = db.with_suffix(".frames") if pruning else tmp_path / "elsewhere"
    run(folder, EVERY_FRAME, "--frames", frames)
    run(folder, "--no-clips", *["--prune"] * pruning)
    other, fewer = tmp_path / "other.db", ("--clips", "--max-frames=4")
    run(folder, EVERY_FRAME, "--frames", frames, "--no-clips", database=other)
    assert "another database's" in tiepoint("extract", folder, other, *fewer, status=1).stderr
    assert "warning" not in run(folder, *fewer)["said"]
    assert set(ids(db)) == visible(frames) and len(ids(db)) == 6


def test_few_frames_of_an_earlier_release_get_the_advice_to_force(run, small, db, tmp_path):
    clip, record = tmp_path / "still.mp4", db.with_suffix(".frames") / ".tiepoint-frames"
    ffmpeg("-loop", 1, "-i", small / "0000.jpg", "-frames:v", 6, *H264, clip)
    run(clip)
    # Release 0.1 wrote only these two lines.
    record.write_text("".join(record.read_text().splitlines(keepends=True)[:2]))
    assert "`run --force`" in run(clip)["said"]
    assert "the view hardly changes" in run(clip, "--force")["said"]


def test_a_stray_video_among_photos_is_passed_over(run, folder, db, no_ffmpeg):
    photos = {"0006.jpg", "day/0007.jpg"}
    assert "ignored a.mp4: reading a video needs" in run(folder, **no_ffmpeg)["said"]
    assert "ignored 2 video(s)" in run(folder, "--no-clips")["said"]
    (folder / "a.mp4").rename(folder / "0006.MOV")
    (folder / "day/b.MOV").write_bytes((folder / "day/b.MOV").read_bytes()[:2000])
    said = run(folder, "--clips")["said"]
    assert "1 Live Photo(s), such as 0006.MOV" in said
    assert "ignored day/b.MOV: the clip is damaged" in said
    assert set(ids(db)) == photos and not db.with_suffix(".frames").exists()


def test_a_broken_clip_among_clips_is_skipped(run, folder, no_ffmpeg):
    for photo in folder.rglob("*.jpg"):
        photo.unlink()
    assert "a.mp4: reading a video needs" in run(folder, status=1, **no_ffmpeg)["error"]
    (folder / "day/b.MOV").write_bytes(b"")
    summary = run(folder, EVERY_FRAME, status=3)
    assert summary["images"] == 3 and "skipped day/b.MOV: the file is empty" in summary["said"]


def test_the_limit_on_frames_changes_without_decoding(run, folder, db, tmp_path, no_ffmpeg):
    frames = db.with_suffix(".frames")
    run(folder, EVERY_FRAME)
    run(folder, "--max-frames=4", **no_ffmpeg)
    assert set(ids(db)) == visible(frames) == {n for n in SHOOT if "frame_000001" not in n}
    run(folder, EVERY_FRAME, "--max-frames=4", database=tmp_path / "fresh.db")
    assert content(db) == content(tmp_path / "fresh.db")
    assert "give a higher --max-frames" in run(folder, "--max-frames=2", **no_ffmpeg)["said"]
    assert "number of clips" in run(folder, "--max-frames=1", status=2)["error"]
    run(folder, "--reset=max-frames", **no_ffmpeg)
    assert set(ids(db)) == visible(frames) == SHOOT


def test_each_video_track_is_a_clip(run, small, db, tmp_path):
    tracks = *part_of(small, 0, 3), *part_of(small, 3, 3), "-map", 0, "-map", 1
    ffmpeg(*tracks, *H264, tmp_path / "two.mp4")
    run(tmp_path / "two.mp4", EVERY_FRAME)
    assert cameras(db) == [frames_of(""), frames_of("two.mp4.track2")]


def test_a_rigs_clips_give_the_same_instants(run, small, db, tmp_path):
    (folder := tmp_path / "rig").mkdir()
    for blurred, name in enumerate(["left.mp4", "right.mp4"]):
        blur = f"gblur=sigma=3:enable='eq(mod(n,2),{blurred})'"
        ffmpeg(*part_of(small, 0, 4), "-vf", blur, *H264, folder / name)
    run(folder, "--frame-rate=1")
    assert set(ids(db)) == frames_of("left.mp4", [1, 3]) | frames_of("right.mp4", [0, 2])
    rig = [{"image_prefix": "left.mp4/", "ref_sensor": True}, {"image_prefix": "right.mp4/"}]
    (tmp_path / "rig.json").write_text(json.dumps([{"cameras": rig}]))
    run(folder, "--rig", tmp_path / "rig.json")
    assert set(ids(db)) == frames_of("left.mp4", [0, 2]) | frames_of("right.mp4", [0, 2])
    assert sql(db, "SELECT count(*) FROM frames") == [(2,)]
    assert "give a --frame-rate if the clips" in run(folder, "--frame-rate=0")["said"]


@pytest.mark.parametrize("is_embedded", [False, True])
def test_subtitles_give_positions_and_zooms(run, small, db, tmp_path, is_embedded):
    clip, subtitles = tmp_path / "DJI_0001.MP4", tmp_path / "DJI_0001.SRT"
    subtitles.write_text(
        "".join(
            f"{i + 1}\n00:00:0{i},000 --> 00:00:0{i + 1},000\n"
            f"F/2.8, DZOOM {i + 1}.000, GPS (-8.5, 47.{i}, 19), D 2.0m, H {i + 1}0.00m\n\n"
            for i in range(2)
        )
    )
    ffmpeg(*part_of(small, 0, 3), *["-i", subtitles, "-c:s", "mov_text"] * is_embedded, *H264, clip)
    text = subtitles.read_text()
    subtitles.unlink()
    run(clip, EVERY_FRAME)
    if not is_embedded:
        subtitles.write_text(text)
        run(clip)
    found = sql(db, "SELECT prior_tx, prior_ty, prior_tz FROM images ORDER BY name")
    assert found == [pytest.approx((47 + i / 20, -8.5, 10 + 5 * i), abs=1e-9) for i in range(3)]
    assert cameras(db) == [frames_of("", [0, 1]), frames_of("", [2])]
    assert run(clip, "--frame-rate=1")["images"] == 2


def test_a_zoom_starts_a_new_camera(run, small, db, tmp_path):
    zoom = "zoompan=z='1+gte(on,2)':x=iw/2-iw/zoom/2:y=ih/2-ih/zoom/2:d=4:s=320x240:fps=2"
    ffmpeg("-i", small / "0000.jpg", "-vf", zoom, *H264, tmp_path / "clip.mp4")
    run(tmp_path / "clip.mp4", EVERY_FRAME)
    assert cameras(db) == [frames_of("", [0, 1]), frames_of("", [2, 3])]


@pytest.mark.parametrize(("size", "model"), [("320x160", 17), ("320x320", 2)])
def test_a_spherical_clip_gets_a_spherical_camera(run, small, db, tmp_path, size, model):
    clip = tmp_path / "clip.mp4"
    ffmpeg(*part_of(small, 0, 2), "-vf", f"scale={size},setsar=1", *H264, clip)
    clip.write_bytes(with_spherical_metadata(clip.read_bytes()))
    said = run(clip, EVERY_FRAME)["said"]
    assert sql(db, "SELECT model FROM cameras") == [(model,)]
    assert ("not one whole equirectangular" in said) == (model != 17)


def difference(first, second):
    """Returns the mean absolute difference of two pictures' greys."""
    first, second = (Image.open(file).convert("L").tobytes() for file in (first, second))
    return sum(abs(a - b) for a, b in zip(first, second, strict=True)) / len(first)


@pytest.mark.parametrize(("transfer", "white"), [("arib-std-b67", 203), ("smpte2084", 100)])
def test_hdr_is_tone_mapped(run, small, tmp_path, transfer, white):
    if b" zscale " not in subprocess.run(["ffmpeg", "-filters"], capture_output=True).stdout:
        pytest.skip("this ffmpeg has no zscale")
    to_hdr = f"zscale=pin=bt709:tin=bt709:p=bt2020:t={transfer}:m=bt2020nc:r=tv:npl={white}"
    tags = "-color_primaries", "bt2020", "-color_trc", transfer, "-colorspace", "bt2020nc"
    # The white square tells Tiepoint which of the two conventions the clip follows.
    filters = f"drawbox=w=16:h=16:c=white:t=fill,format=gbrp,{to_hdr},format=yuv420p10le"
    ffmpeg(*part_of(small, 0, 2), "-vf", filters, *tags, "-c:v", "ffv1", tmp_path / "clip.mkv")
    run(tmp_path / "clip.mkv", EVERY_FRAME)
    assert difference(tmp_path / "scene.frames/frame_000000.jpg", small / "0000.jpg") < 3


def test_an_interlaced_frame_shows_one_field(run, small, db, tmp_path):
    weave = "-vf", "tinterlace=interleave_top,setfield=tff", "-flags", "+ilme+ildct"
    ffmpeg(*part_of(small, 0, 6), *weave, *H264, "-crf", 10, tmp_path / "clip.mts")
    run(tmp_path / "clip.mts", EVERY_FRAME)
    frame = tmp_path / "scene.frames/frame_000001.jpg"
    assert difference(frame, small / "0002.jpg") < difference(frame, small / "0003.jpg") / 3


def test_kills_and_full_disks_end_as_a_fresh_run(run, program, shoot, db):
    words, frames = (EVERY_FRAME, "--max-frames=5", "--threads=1"), db.with_suffix(".frames")
    start = time.monotonic()
    run(shoot, *words, command="run")
    seconds, expected = time.monotonic() - start, (content(db), files(frames))
    largest = {"frames": max(map(len, expected[1].values())), "database": db.stat().st_size}
    chance = random.Random(0)
    for accident in ["kill", "frames", "kill", "database"] * (25 if THOROUGH else 1):
        db.unlink()
        shutil.rmtree(frames)
        if chance.random() < 0.5:  # The job that fails then replaces frames and results.
            run(shoot, "--frame-rate=1", "--max-frames=3", command="run")
        if accident == "kill":
            command = [program, "run", shoot, db, *QUICK, *words]
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process:
                time.sleep(chance.uniform(0, seconds))
                process.kill()
        else:
            size = chance.randrange(1000, largest[accident] * 3 // 4)
            limit = resource.RLIMIT_FSIZE, (size, size)
            full = {"preexec_fn": lambda limit=limit: resource.setrlimit(*limit)}
            run(shoot, *words, command="run", status=1, **full)
        run(shoot, *words, command="run")
        assert (content(db), files(frames)) == expected
