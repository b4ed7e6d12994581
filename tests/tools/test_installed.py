"""What `cmake --install` and CPack make, used from outside the checkout, and the examples."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from databases import sql
from PIL import Image


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout.decode()


@pytest.fixture(scope="module")
def prefix(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", program.parent, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def examples(prefix, tmp_path_factory):
    out = tmp_path_factory.mktemp("examples")
    source = prefix / "share/doc/tiepoint/examples"
    output_of("cmake", "-S", source, "-B", out, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", out)
    return out


def test_two_photos_give_their_rotation(examples, rendered, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0xA405] = 31  # The rendered lens, as a 35 mm equivalent.
    photos = [tmp_path / "0000.jpg", tmp_path / "0001.jpg"]
    for photo in photos:
        Image.open(rendered / photo.name).save(photo, exif=exif, quality=95)
    inliers, rotation, _ = map(str.split, output_of(examples / "two_photos", *photos).splitlines())
    truth = np.loadtxt(rendered.parent / "cameras.txt", usecols=range(7, 16)).reshape(-1, 3, 3)
    angle = np.arccos((np.trace(truth[1].T @ truth[0]) - 1) / 2)
    assert int(inliers[1]) > 100
    assert 2 * np.arccos(abs(float(rotation[1]))) == pytest.approx(angle, abs=0.01)


def test_a_stream_of_frames(examples, small):
    frames = b"".join(Image.open(photo).convert("L").tobytes() for photo in small.iterdir())
    lines = output_of(examples / "frame_stream", "320", "240", input=frames).splitlines()
    assert len(lines) == 8 and all(int(line.split()[0]) > 20 for line in lines)


def test_the_whole_job(examples, photos, db):
    lines = output_of(examples / "whole_job", photos, db).splitlines()
    stored = sql(db, "SELECT rows FROM two_view_geometries WHERE rows > 0 ORDER BY pair_id")
    assert lines and [(int(line.split()[2]),) for line in lines] == stored


def test_python_goes_on_to_a_model(prefix, program, rendered, tmp_path):
    pytest.importorskip("pycolmap")
    example = prefix / "share/doc/tiepoint/examples/reconstruct.py"
    env = os.environ | {"PYTHONPATH": str(program.parent / "python")}
    assert "a model of 6 images" in output_of(sys.executable, example, rendered, tmp_path, env=env)


def test_the_library_exports_only_its_interface(prefix):
    (library,) = prefix.glob("lib*/**/libtiepoint.so")
    names = output_of("nm", "-DC", "--defined-only", "--just-symbols", library).splitlines()
    own = {
        name.split("(")[0].split("::")[1].split("[")[0]
        for name in names
        if name.startswith("tiepoint::")
    }
    assert own == {
        *("ChooseDevice", "Database", "FeatureExtractor", "FeatureMatcher", "job", "ReadPhoto"),
        *("FeatureOptions", "MatchOptions", "VerifyOptions", "VerifyMatches", "Version"),
        *("ParseFeatureOptions", "ParseMatchOptions", "ParseVerifyOptions", "Localizer"),
        "QuantiseDescriptors",
    }
    assert not [name for name in names if name.lower().startswith(("cuda", "__cuda"))]


def test_the_manual_page_has_every_option(prefix, tiepoint):
    page = prefix / "share/man/man1/tiepoint.1"
    shown = subprocess.run(
        ["groff", "-man", "-Tascii", "-P-cbou", "-ww", page], capture_output=True
    )
    assert not shown.stderr
    assert {"DESCRIPTION", "EXAMPLES"} <= set(shown.stdout.decode().splitlines())
    for command in ("run", "match", "export"):
        lines = tiepoint(command, "--help").stdout.splitlines()
        options = {line.split()[0] for line in lines if line.startswith("  --")}
        assert len(options) > 5 and options <= set(shown.stdout.decode().split())


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ex", "extract export"),
        ("run photos --max-f", "--max-frames --max-features"),
        ("verify a.db --max-", "--max-error"),
        ("match a.db --pairs s", "sequential spatial"),
        ("run pho", ""),
    ],
)
def test_completion(prefix, typed, offered):
    script = (
        'source "$0"; COMP_WORDS=(tiepoint "$@") COMP_CWORD=$#; _tiepoint; echo ${COMPREPLY[*]}'
    )
    file = prefix / "share/bash-completion/completions/tiepoint"
    assert output_of("bash", "-c", script, file, *typed.split()).strip() == offered


def test_the_debian_package_declares_its_needs_and_runs(program, photos, db, tmp_path):
    if not Path("/etc/debian_version").exists():
        pytest.skip("this is not Debian or Ubuntu")
    output_of("cpack", "--config", program.parent / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    assert "libsqlite3" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    assert "1 connected group" in output_of(tmp_path / "root/usr/bin/tiepoint", "run", photos, db)
