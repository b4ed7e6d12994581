"""Tests the commands on a clip. tests/video covers the choice of frames and damaged clips."""

import json
import os
import shutil
import subprocess

import pycolmap
import pytest
from databases import content, ids, sql
from PIL import Image, ImageOps


def encode(frames, clip):
    """Encodes a folder's JPEG files as H.264 at 30 frames a second, and returns the clip's path."""
    words = ["-v", "error", "-framerate", "30", "-pattern_type", "glob", "-i", frames / "*.jpg"]
    subprocess.run(["ffmpeg", *words, "-c:v", "libx264", "-pix_fmt", "yuv420p", clip], check=True)
    return clip


def test_a_clip_gives_one_model_of_every_chosen_frame(tiepoint, data, tmp_path, db):
    clip = encode(data / "new-tsukuba/images", tmp_path / "clip.mp4")
    tiepoint("run", clip, db)
    frames = tmp_path / "scene.frames"
    names = sorted(ids(db))
    assert names == sorted(frame.name for frame in frames.glob("*.jpg"))
    assert len(names) >= 30 and names[0] < "frame_000005" and names[-1] > "frame_000145"
    options = pycolmap.IncrementalPipelineOptions(extract_colors=False, random_seed=0)
    (model,) = pycolmap.incremental_mapping(db, frames, tmp_path, options).values()
    assert model.num_reg_images() == len(names)


def test_running_again_follows_the_options(tiepoint, small, tmp_path, db):
    clip = encode(small, tmp_path / "-a clip's $name.mp4")

    def run(*words):
        return json.loads(tiepoint("run", clip, db, "--json", *words).stdout)

    first = run("--frame-rate=30", "--frames", tmp_path / "kept")
    assert (first["images"], first["other_files"]) == (8, 0)
    assert not any(run()["done"].values())
    assert run("--frame-rate=15")["images"] == 4
    assert sorted(ids(db)) == sorted(frame.name for frame in (tmp_path / "kept").glob("*.jpg"))


def test_a_missing_ffmpeg_and_a_damaged_clip_are_named(tiepoint, small, tmp_path, db):
    clip = encode(small, tmp_path / "clip.mp4")
    assert "ffmpeg" in tiepoint("run", clip, db, status=1, env={"PATH": str(tmp_path)}).stderr
    named = {"PATH": str(tmp_path), "TIEPOINT_FFMPEG": str(tmp_path / "gone")}
    assert str(tmp_path / "gone") in tiepoint("run", clip, db, status=1, env=named).stderr
    named["TIEPOINT_FFMPEG"] = shutil.which("ffmpeg")
    tiepoint("extract", clip, tmp_path / "named.db", env=named)
    assert ids(tmp_path / "named.db")
    clip.write_bytes(clip.read_bytes()[:5000])
    assert "clip.mp4" in tiepoint("run", clip, db, status=1).stderr
    assert not db.exists() and not (tmp_path / "scene.frames").exists()


def test_a_failure_of_ffmpeg_is_forgotten_and_costs_no_frames(tiepoint, small, tmp_path, db):
    clip = encode(small, tmp_path / "clip.mp4")
    failing = tmp_path / "ffmpeg"
    real = shutil.which("ffmpeg")
    failing.write_text(f'#!/bin/bash\n{real} "${{@:1:$#-1}}" -frames:v 4 pipe:1\nexit 1\n')
    failing.chmod(0o755)
    words = "extract", clip, db, "--frame-rate=30"
    assert "exit code 1" in tiepoint(*words, env={"PATH": str(tmp_path)}).stderr
    assert len(ids(db)) == 4
    assert "damaged" not in tiepoint(*words).stderr
    assert len(ids(db)) == 8

    # A new modification time, such as a copy has, makes the next run decode the clip again.
    os.utime(clip, (0, 0))
    assert (
        "could not be read whole" in tiepoint(*words, status=1, env={"PATH": str(tmp_path)}).stderr
    )
    assert len(ids(db)) == len(list((tmp_path / "scene.frames").glob("*.jpg"))) == 8


def test_a_dropped_frame_with_edited_pairs_stays(tiepoint, small, tmp_path, db):
    clip = encode(small, tmp_path / "clip.mp4")
    tiepoint("run", clip, db, "--frame-rate=30")
    sql(db, "UPDATE two_view_geometries SET rows = 0, data = NULL, config = 1")
    assert "do not get 4 image(s)" in tiepoint("run", clip, db, "--frame-rate=15").stderr
    assert sql(db, "SELECT count(*) FROM two_view_geometries WHERE config = 1") == [(28,)]


def test_a_dropped_frame_with_edited_features_stays(tiepoint, small, tmp_path, db):
    clip = encode(small, tmp_path / "clip.mp4")
    tiepoint("extract", clip, db, "--frame-rate=30")
    for table in "keypoints", "descriptors":
        sql(db, f"UPDATE {table} SET rows = 1, data = substr(data, 1, length(data) / rows)")
    assert "do not get 4 image(s)" in tiepoint("extract", clip, db, "--frame-rate=15").stderr
    assert len(ids(db)) == 8


def stored(db, frames):
    """Returns the database's content, and the bytes of each file in the frames' folder."""
    return content(db), {file.name: file.read_bytes() for file in frames.iterdir()}


def test_frames_that_were_run_from_a_copy_outlast_their_clip(tiepoint, small, tmp_path, db):
    clip, frames = encode(small, tmp_path / "clip.mp4"), tmp_path / "scene.frames"
    tiepoint("run", clip, db, "--frame-rate=30")
    tiepoint("run", shutil.copytree(frames, tmp_path / "copy"), db)
    before = stored(db, frames)
    assert "--force" in tiepoint("run", clip, db, "--frame-rate=15", status=1).stderr
    assert stored(db, frames) == before


def test_other_images_outlast_a_clip(tiepoint, small, photos, tmp_path, db):
    for number, photo in enumerate(sorted(photos.iterdir())):
        photo.rename(photos / f"frame_{number:06}.jpg")
    tiepoint("run", photos, db)
    before = content(db)
    for photo in sorted(small.iterdir())[4:]:
        shutil.copy(photo, tmp_path)
    clip = encode(tmp_path, tmp_path / "clip.mp4")
    for _ in range(2):
        assert "not the photos" in tiepoint("run", clip, db, "--frame-rate=30", status=1).stderr
        assert content(db) == before


@pytest.mark.parametrize(
    "event", ["other", "shorter", "cut", "edited", "new database", "no frames"]
)
def test_frames_and_their_work_outlast(tiepoint, small, photos, tmp_path, db, event):
    clip, frames = encode(small, tmp_path / "clip.ts"), tmp_path / "scene.frames"
    tiepoint("run", clip, db, "--frame-rate=30")
    kept, words = db, []
    if event in ("other", "no frames"):
        for photo in photos.iterdir():
            ImageOps.mirror(Image.open(photo)).save(photo)
        clip = encode(photos, tmp_path / "other.ts").rename(clip)
    elif event in ("shorter", "cut"):
        data = clip.read_bytes()
        clip.write_bytes(data[: len(data) * 9 // 10 // 188 * 188 + (50 if event == "cut" else 0)])
    elif event == "edited":
        with (frames / "frame_000001.jpg").open("ab") as file:
            file.write(b"a note")
    else:
        kept, words = db.rename(tmp_path / "monday.db"), ["--frame-rate=15"]
    before = stored(kept, frames)
    if event == "no frames":
        shutil.rmtree(frames)
    assert "--force" in tiepoint("run", clip, db, *words, status=1).stderr
    assert content(kept) == before[0]
    assert event == "no frames" or stored(kept, frames) == before
    tiepoint("run", clip, db, *words, "--force")
    assert sorted(ids(db)) == sorted(frame.name for frame in frames.glob("*.jpg"))


def test_frames_that_a_failed_run_removed_leave_the_database_next_time(
    tiepoint, small, tmp_path, db
):
    clip = encode(small, tmp_path / "clip.mp4")
    tiepoint("run", clip, db, "--frame-rate=30")
    as_it_was = db.read_bytes()
    tiepoint("run", clip, db, "--frame-rate=15")
    db.write_bytes(as_it_was)
    tiepoint("run", clip, db, "--frame-rate=15")
    assert len(ids(db)) == 4


def test_a_frame_that_is_cut_short_is_dropped(tiepoint, photos, db, tmp_path):
    clip = tmp_path / "cut.avi"
    encode = "-v", "error", "-framerate", "2", "-i", photos / "%04d.jpg", "-c:v", "copy", clip
    subprocess.run(["ffmpeg", *encode], check=True)
    clip.write_bytes(clip.read_bytes()[: -(photos / "0003.jpg").stat().st_size // 2])
    stderr = tiepoint("extract", clip, db, "--frame-rate=2").stderr
    assert "cut off" in stderr and len(list(db.with_suffix(".frames").glob("*.jpg"))) == 3
