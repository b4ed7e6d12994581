"""Signals, locks and read-only folders lose nothing that was finished, and spoil nothing."""

import os
import pty
import re
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from databases import check_sound, sql

NOBODY = 65534


@pytest.fixture
def start(program, small, db):
    def popen(*words):
        command = [program, "run", small, db, "--device=cpu", "--threads=1", *words]
        return subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    return popen


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.002)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_finished_work_and_says_how_to_go_on(tiepoint, start, small, db, number):
    with start("--first-octave=-3") as process:
        wait_for(lambda: db.exists() and db.stat().st_size > 0, process)
        process.send_signal(number)
        assert "the same command goes on" in process.stderr.read()
    assert process.returncode == -number and [file.name for file in db.parent.iterdir()] == [
        db.name
    ]
    check_sound(db)
    kept = len(sql(db, "SELECT * FROM images"))
    assert kept > 0
    assert f"Done      {8 - kept} image" in tiepoint("extract", small, db, "--device=cpu").stdout


def test_a_signal_keeps_the_matches_that_wait_for_the_calibration(tiepoint, program, rendered, db):
    tiepoint("extract", rendered, db, "--device=cpu", "--first-octave=-3", "--octaves=6")
    ours, theirs = pty.openpty()
    command = [program, "match", db, "--device=cpu", "--threads=1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        while not re.search(rb" [1-9][0-9]?/15 pairs", os.read(ours, 4096)):
            pass
        process.terminate()
    assert sql(db, "SELECT 1 FROM matches")


def test_a_read_only_folder_is_named_and_can_still_be_read(program, small):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(small, folder / "photos")
        copy = shutil.copy(program, folder)
        subprocess.run([copy, "extract", "photos", "old.db", "--quiet"], cwd=folder, check=True)
        sql(folder / "old.db", "PRAGMA journal_mode = WAL")  # As COLMAP leaves it.
        (folder / "old.db").chmod(0o666)
        before = (folder / "old.db").read_bytes()
        folder.chmod(0o555)

        def run(*words):
            user = NOBODY if os.geteuid() == 0 else None
            return subprocess.run(
                [copy, *words], cwd=folder, user=user, capture_output=True, text=True
            )

        new, old = run("run", "photos", "new.db"), run("run", "photos", "old.db")
        assert (
            new.returncode == 1 and "new.db: " in new.stderr and "Permission denied" in new.stderr
        )
        assert old.returncode == 1 and "old.db: the file or its folder is read-only" in old.stderr
        assert run("info", "old.db").returncode == 0 and (folder / "old.db").read_bytes() == before

        # Read-only files that a reader left beside it would stop the next writer.
        folder.chmod(0o777)
        (folder / "old.db").chmod(0o444)
        assert run("info", "old.db").returncode == 0 and not list(folder.glob("old.db-*"))


@pytest.mark.parametrize(("journal", "hold"), [("DELETE", "BEGIN"), ("WAL", "BEGIN IMMEDIATE")])
def test_another_programs_lock_is_named(job, db, journal, hold):
    job(command="extract")
    with closing(sqlite3.connect(db, isolation_level=None)) as other:
        other.executescript(f"PRAGMA journal_mode = {journal}; {hold}; SELECT * FROM images")
        assert "scene.db: the database is in use" in job(status=1)["error"]
    assert job()["work"] == (0, 6, 6)


def test_a_database_among_the_photos_stays_locked(program, tiepoint, photos):
    database = photos / "scene"
    tiepoint("extract", photos, database)
    command = [program, "run", photos, database, "--device=cpu", "--first-octave=-3", "--threads=1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        before = database.stat().st_mtime_ns
        wait_for(lambda: database.stat().st_mtime_ns != before, first)
        first.send_signal(signal.SIGSTOP)
        try:
            assert "in use" in tiepoint("run", photos, database, status=1).stderr
        finally:
            first.kill()


def test_without_a_gpu_auto_says_why_and_a_named_one_is_an_error(tiepoint, photos, db):
    hidden = {"env": os.environ | {"CUDA_VISIBLE_DEVICES": ""}}
    cause = tiepoint("devices", **hidden).stdout.split("cuda      none: ")[1].splitlines()[0]
    assert (
        f"cannot use cuda:0: {cause}"
        in tiepoint("run", photos, db, "--device=cuda", status=1, **hidden).stderr
    )
    assert not db.exists()
    said = tiepoint("run", photos, db, **hidden).stderr
    assert "using cpu" in said and f"because {cause}" in said
