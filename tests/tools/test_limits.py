"""Each input has a limit, and is refused past it by name, in little memory and time."""

import io
import os
import resource
import struct
import subprocess
import zlib

import h5py
import pytest
from PIL import Image

MIB, GIB = 2**20, 2**30
SANITIZED = "ASAN_OPTIONS" in os.environ or "TSAN_OPTIONS" in os.environ


@pytest.fixture
def capped(program, tmp_path):
    """Runs the program with little address space and CPU time, and returns what it said."""
    if SANITIZED:
        pytest.skip("a sanitizer needs all the address space")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (768 * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)

    def run(*words, status=1, name="tiepoint"):
        if name == "tiepoint" and words[0] in ("run", "extract", "import"):
            words += ("--device=cpu", "--threads=1")
        done = subprocess.run(
            [program.with_name(name), *words],
            capture_output=True,
            text=True,
            preexec_fn=cap,
            cwd=tmp_path,
        )
        assert done.returncode == status and len(done.stderr) < 2000, done.stderr[:2000]
        assert "out of memory" not in done.stderr
        return done.stderr

    return run


def sparse(path, size, start=b""):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def header(kind, side):
    """Returns a small file that declares a square of this side."""
    file = io.BytesIO()
    Image.new("L", (16, 16)).save(file, kind)
    data = bytearray(file.getvalue())
    if kind == "JPEG":
        struct.pack_into(">2H", data, data.index(b"\xff\xc0") + 5, side, side)
    elif kind == "PNG":
        struct.pack_into(">2I", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif kind == "TIFF":
        for tag in 256, 257:
            struct.pack_into("<I", data, data.index(struct.pack("<2HI", tag, 4, 1)) + 8, side)
    else:
        data = b"P5 %d %d 255\n" % (side, side)
    return bytes(data)


@pytest.mark.parametrize("is_mask", [False, True])
@pytest.mark.parametrize(
    ("start", "size", "cause"),
    [
        *[
            (header(kind, 50_000), 3 * GIB, "1000 megapixels")
            for kind in ("JPEG", "PNG", "TIFF", "PPM")
        ],
        (header("JPEG", 16), GIB, "limit of 256 MiB"),
        (header("PNG", 30_000), 17 * GIB, "limit of 16384 MiB"),
        (b"", 2 * GIB, "not a JPEG"),
        (header("JPEG", 31_600), 1000, "not enough memory"),
    ],
    ids=["jpeg", "png", "tiff", "pnm", "trailer", "size", "zeros", "memory"],
)
def test_a_photo_or_a_mask(capped, photos, db, tmp_path, start, size, cause, is_mask):
    sparse(tmp_path / "masks/0001.png" if is_mask else photos / "0001.jpg", size, start)
    said = capped("extract", photos, db, *["--masks=masks"] * is_mask, status=3)
    assert "skipped 0001.jpg" in said and cause in said


def test_a_tiff_whose_tags_come_last(capped, photos, db):
    tags = header("TIFF", 50_000)[8:]
    with sparse(photos / "ortho.tif", 3 * GIB, b"II*\0" + struct.pack("<I", 3 * GIB)).open(
        "ab"
    ) as file:
        file.write(tags)
    assert "ortho.tif: 50000x50000" in capped("extract", photos, db, status=3)


def test_a_photo_whose_features_do_not_fit_in_memory(capped, photos, db):
    Image.open(photos / "0001.jpg").resize((8000, 6000)).save(photos / "0001.jpg")
    said = capped("extract", photos, db, "--max-image-size=8000", status=3)
    assert "skipped 0001.jpg: there is not enough memory" in said and said.count("skipped") == 1


@pytest.mark.parametrize(
    ("flag", "limit", "status"),
    [("image-list", 1024, 1), ("pair-list", 1024, 1), ("keep-pairs", 1024, 1), ("config", 1, 2)],
)
def test_a_list_or_a_configuration(capped, photos, db, tmp_path, flag, limit, status):
    def said_of(file):
        return capped("run", photos, db, f"--{flag}", file, status=status)

    over = sparse(tmp_path / "over.txt", limit * MIB + 1, b"0000.jpg\n" * 100_000)
    assert f"over.txt: it is over the limit of {limit} MiB" in said_of(over)
    assert "clip.mp4: it is not UTF-8" in said_of(sparse(tmp_path / "clip.mp4", limit * MIB))
    assert "zero: it is not UTF-8" in said_of("/dev/zero")
    for length in 900_000, 50 * MIB:
        (tmp_path / "line.txt").write_text("a" * length)
        assert "line.txt" in said_of(tmp_path / "line.txt")


def test_the_stand_ins_files(capped, job, db, tmp_path):
    def said_of(*words):
        return capped("matches_importer", "--database_path", db, *words, name="tiepoint-colmap")

    job(command="extract")
    assert "over the limit of 1 MiB" in said_of("--project_path", sparse(tmp_path / "a.ini", GIB))
    matches = sparse(tmp_path / "matches.txt", 65 * GIB)
    assert "matches.txt: it is over" in said_of("--match_type=raw", "--match_list_path", matches)


def test_imported_text(capped, photos, db, tmp_path):
    words = "import", "text", db, "--format=colmap-text", "--images", photos
    features = sparse(tmp_path / "text/0000.jpg.txt", 5 * GIB)
    assert "0000.jpg.txt: it is over the limit of 4096 MiB" in capped(*words)
    features.write_text("1000001 128\n")
    assert "0000.jpg.txt:1: 1000001 features are over the limit" in capped(*words)
    features.write_text("0 128\n")
    sparse(tmp_path / "text/matches.txt", 60 * GIB, b"0000.jpg 0000.jpg\n")
    assert "matches.txt: it is not UTF-8" in capped(*words)
    (tmp_path / "text/matches.txt").write_text("0000.jpg 0000.jpg\n" + "0 0\n" * 10_000_001)
    assert "over the limit of 10000000 matches" in capped(*words)


@pytest.mark.parametrize("dataset", ["a/keypoints", "a/b/matches0", "a/b/matching_scores0"])
def test_imported_hdf5(capped, db, tmp_path, dataset):
    (tmp_path / "hloc").mkdir()
    shapes = {"a/keypoints": (1, 2), "b/keypoints": (1, 2), "a/b/matches0": (1,)}
    with h5py.File(tmp_path / "hloc/all.h5", "w") as file:
        for name, shape in (
            shapes | {dataset: (10**10, 2), "a/descriptors": (128, 10**10)}
        ).items():
            file.create_dataset(name, shape, "f4", chunks=True)
    said = capped("import", "hloc", db, "--format=hloc")
    assert f"all.h5: {dataset} has 20000000000 values, which is over the limit" in said


def test_alicevisions_views(capped, job, db, tmp_path):
    job(command="extract")
    for size, cause in (GIB, "in JSON"), (2 * GIB, "over the limit of 1024 MiB"):
        views = sparse(tmp_path / "views.sfm", size)
        said = capped("export", db, "out", "--format=alicevision", "--sfm", views)
        assert "views.sfm" in said and cause in said


def test_a_clip(capped, db, tmp_path):
    frames = b"YUV4MPEG2 W16000 H16000 F25:1 Ip A1:1 C420jpeg\nFRAME\n"
    assert "large.y4m: its frames are over the limit" in capped(
        "run", sparse(tmp_path / "large.y4m", GIB, frames), db
    )
    source = ["-f", "lavfi", "-i", "testsrc=s=64x48:r=1/100000", "-frames:v", "12", "long.mkv"]
    subprocess.run(["ffmpeg", "-v", "error", *source], cwd=tmp_path, check=True)
    assert "long.mkv: it lasts" in capped("run", "long.mkv", db)
    assert not db.exists()
