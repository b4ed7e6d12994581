"""How the wheel starts its programs, and finds the ffmpeg of the extra `video`."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

LAUNCHER = Path(__file__).parents[2] / "python/_tiepoint_launcher.py"


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def launch(tmp_path):
    """Launches a shell script in the place of the program, with `tmp_path` as the only PATH."""
    shutil.copy(LAUNCHER, tmp_path)

    def run(body, *words, **variables):
        write_script(tmp_path / "tiepoint/bin/tiepoint", body)
        start = "from _tiepoint_launcher import tiepoint; tiepoint()"
        command = [sys.executable, "-S", "-c", start, *words]
        env = {"PATH": str(tmp_path), "PYTHONPATH": str(tmp_path), **variables}
        return subprocess.run(command, capture_output=True, env=env)

    return run


def test_the_program_gets_the_arguments_and_gives_the_status(launch):
    done = launch('printf "%s|" "$@"; exit 3', "a b", b"\xe9", "")
    assert (done.stdout, done.returncode) == (b"a b|\xe9||", 3)


def test_a_closed_pipe_ends_the_program(launch):
    assert launch("kill -PIPE $$").returncode == -signal.SIGPIPE


def test_the_extras_ffmpeg_comes_after_the_users_own(launch, tmp_path):
    def named(**variables):
        return launch('printf %s "$TIEPOINT_FFMPEG"', **variables).stdout.decode()

    assert named() == ""
    extra = write_script(tmp_path / "imageio_ffmpeg/binaries/ffmpeg-linux-x86_64-v7", "")
    (tmp_path / "imageio_ffmpeg/__init__.py").touch()
    assert named() == str(extra)
    assert named(TIEPOINT_FFMPEG="/opt/ffmpeg") == "/opt/ffmpeg"
    write_script(tmp_path / "ffmpeg", "")
    assert named() == ""
