"""The manylinux wheel that TIEPOINT_WHEEL names, in a new Debian 12 root that has only Python."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import pytest
from PIL import Image

sys.path.append(str(Path(__file__).parents[1] / "tools"))
from image_files import as_heic_of_ios_18, saved

CREDITS = Path(__file__).parents[2] / "docs/credits.md"


@pytest.fixture(scope="module")
def wheel():
    if not os.environ.get("TIEPOINT_WHEEL"):
        pytest.skip("TIEPOINT_WHEEL is not set")
    return Path(os.environ["TIEPOINT_WHEEL"]).resolve()


@pytest.fixture(scope="module")
def root(wheel, tmp_path_factory):
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        pytest.skip("a new root needs debootstrap, and the rights of root")
    folder = tmp_path_factory.mktemp("root")
    bootstrap = "debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", folder
    subprocess.run(bootstrap, check=True, stdout=subprocess.DEVNULL)
    download = "download", "--python-version=3.11", "--only-binary=:all:", f"{wheel}[video]"
    subprocess.run([sys.executable, "-m", "pip", *download, "-d", folder / "wheels"], check=True)
    inside(folder, "python3 -m venv /venv")
    inside(folder, "/venv/bin/pip install --no-index --find-links /wheels 'tiepoint[video]'")
    return folder


def inside(root, command):
    """Runs a shell command in the root, with its own /proc and a PATH that lacks the venv."""
    words = "unshare", "--fork", "--pid", "--mount-proc", f"--root={root}", "sh", "-ec", command
    done = subprocess.run(words, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_serves_every_python_and_the_manual_lists_its_libraries(wheel):
    assert wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    names = zipfile.ZipFile(wheel).namelist()
    libraries = {match[1] for name in names if (match := re.search(r"/lib([a-z0-9]+).*\.so", name))}
    credits = CREDITS.read_text().lower()
    assert {"heif", "hdf5"} <= libraries
    assert [name for name in libraries if name.rstrip("0123456789") not in credits] == []


def test_photos_of_each_format_reach_a_model_and_hloc(root, rendered):
    (root / "photos").mkdir()
    writers = {
        "heic": lambda image: as_heic_of_ios_18(image.convert("RGBA")),
        "avif": lambda image: saved(image, "AVIF"),
        "tif": lambda image: saved(image, "TIFF", compression="tiff_adobe_deflate"),
        "webp": lambda image: saved(image, "WEBP"),
        "png": lambda image: saved(image, "PNG"),
        "jpg": lambda image: saved(image, "JPEG"),
    }
    for photo, (suffix, write) in zip(sorted(rendered.iterdir()), writers.items(), strict=True):
        (root / f"photos/{photo.stem}.{suffix}").write_bytes(write(Image.open(photo)))
    summary = inside(root, "/venv/bin/tiepoint run /photos /a.db --cameras single --model /sparse")
    assert "6 of 6" in summary
    inside(root, "/venv/bin/tiepoint export /a.db /hloc --format hloc")
    with h5py.File(root / "hloc/features.h5") as features:
        assert len(features) == 6 and all(len(one["keypoints"]) > 500 for one in features.values())


def test_the_extra_reads_a_clip_for_the_program_and_for_python(root, small):
    encode = "-v", "error", "-framerate", "2", "-i", small / "%04d.jpg", "-pix_fmt", "yuv420p"
    subprocess.run(["ffmpeg", *encode, root / "clip.mp4"], check=True)
    inside(root, "! command -v ffmpeg")
    summary = inside(root, "/venv/bin/tiepoint run /clip.mp4 /b.db --frame-rate 2 --json")
    assert json.loads(summary)["images"] == 8
    script = "import tiepoint; print(tiepoint.run('/clip.mp4', '/c.db', frame_rate=2)['images'])"
    assert inside(root, f'/venv/bin/python -c "{script}"') == "8\n"


def test_errors_reach_python_and_the_other_programs_start(root, small):
    script = """import tiepoint
try: tiepoint.info('/gone.db')
except tiepoint.Error as error: print(error)"""
    assert "gone.db" in inside(root, f'/venv/bin/python -c "{script}"')
    shutil.copytree(small, root / "small")
    extract = "feature_extractor --database_path /d.db --image_path /small"
    inside(root, f"/venv/bin/tiepoint-colmap {extract}; test -s /d.db")
    assert "usage" in inside(root, "/venv/bin/tiepoint-slurm --help")
