"""After kills and full disks, the same command gives the results of an unbroken run."""

import random
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from clip_files import encode_clip, frame_files
from databases import check_sound, content, rigs
from random_cases import THOROUGH, seeds
from results import aligned, model_files, tracks

OPTIONS = "--device=cpu", "--threads=1", "--max-features=400", "--tie-points=100"
# With these options, an earlier job leaves frames, features and a model that must all be replaced.
EARLIER_OPTIONS = "--device=cpu", "--threads=1", "--max-features=300"
# The model's files are made in such a folder, which a kill leaves behind.
STAGING = ".tiepoint-export-*"


class Project:
    """A database with its frames and its model, in a folder that holds nothing else."""

    def __init__(self, program, scene, folder):
        self.program, self.scene, self.folder = program, scene, folder
        self.database, self.model = folder / "scene.db", folder / "sparse"
        self.clear()

    def clear(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def command(self, options=None):
        places = self.scene.images, self.database, "--model", self.model
        return [self.program, "run", *places, *(options or OPTIONS + self.scene.options)]

    def run(self, *more, options=None):
        done = subprocess.run([*self.command(options), *more], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def run_earlier_job(self):
        self.run(options=EARLIER_OPTIONS + self.scene.earlier_options)

    def results(self):
        pieces = model_files(self.model, self.database)
        assert aligned(self.program, self.database, self.model) == pieces
        return {
            "database": content(self.database),
            "tracks": tracks(self.program, self.database),
            "frames": frame_files(self.database),
            "model": pieces,
            "files": sorted(f.name for f in self.folder.glob("[!.]*") if not is_idle_journal(f)),
        }


def is_idle_journal(file):
    """SQLite ignores a journal whose header a kill left unwritten, until its next write."""
    return file.name.endswith("-journal") and not any(file.read_bytes()[:8])


# Each of these three returns the images, the job's options, and those of an earlier job.
def rig_scene(program, small, folder):
    words = "--scene=rig", "--images=12", "--width=320"
    subprocess.run([program.with_name("tiepoint-render"), folder, *words], check=True)
    options = "--rig", folder / "rig.json"
    return folder / "images", options, options


def clips_scene(program, small, folder):
    originals = sorted(small.iterdir())
    encode_clip(originals[:3], folder / "a.mp4")
    encode_clip(originals[3:6], folder / "day/b.mov")
    shutil.copy(originals[6], folder)
    return folder, ("--frame-rate=2", "--max-frames=6"), ("--frame-rate=2", "--max-frames=4")


def photos_scene(program, small, folder):
    return small, (), ()


SCENES = {"photos": photos_scene, "rig": rig_scene, "clips": clips_scene}


@pytest.fixture(scope="module", params=SCENES)
def scene(request, program, small, tmp_path_factory):
    """The inputs of a job, with the time that it takes and the results that it gives unbroken.

    A model keeps the frame of an earlier one, so `expected` has the results both without and with
    an earlier job.
    """
    images, options, earlier_options = SCENES[request.param](
        program, small, tmp_path_factory.mktemp("inputs")
    )
    scene = SimpleNamespace(images=images, options=options, earlier_options=earlier_options)
    project = Project(program, scene, tmp_path_factory.mktemp("unbroken"))
    start = time.monotonic()
    project.run()
    scene.seconds, scene.size_bytes = time.monotonic() - start, project.database.stat().st_size
    fresh = project.results()
    assert fresh["tracks"] and bool(rigs(project.database)) == (request.param == "rig")
    assert bool(fresh["frames"]) == (request.param == "clips")

    project.clear()
    project.run_earlier_job()
    project.run()
    replaced = project.results()
    assert replaced | {"model": None} == fresh | {"model": None}
    scene.expected = {False: fresh, True: replaced}
    return scene


@pytest.fixture
def project(program, scene, tmp_path):
    return Project(program, scene, tmp_path / "project")


def check_a_copy_is_sound(database):
    """Opens only a copy, so that the next job meets the journal too."""
    with tempfile.TemporaryDirectory() as copy:
        for file in database.parent.glob(f"{database.name}*"):
            shutil.copy(file, copy)
        check_sound(Path(copy, database.name))


def kill(project, should_stop):
    """Starts the job, and returns whether it was still running once `should_stop()` held."""
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(project.command(), **silent) as process:
        while process.poll() is None and not should_stop():
            time.sleep(0.0005)
        process.kill()
    check_a_copy_is_sound(project.database)
    return process.returncode == -signal.SIGKILL


def kill_at_any_moment(project, chance):
    moment = time.monotonic() + chance.uniform(0, project.scene.seconds)
    return kill(project, lambda: time.monotonic() > moment)


def kill_while_the_model_is_written(project, chance):
    """That takes too small a part of the job's time for a moment at random to meet it."""

    def staging_folders():
        return set(project.folder.glob(STAGING)) | set(project.model.glob(STAGING))

    def should_stop():
        if staging_folders() == before:
            return False
        time.sleep(chance.uniform(0, 0.01))
        return True

    before = staging_folders()
    return kill(project, should_stop)


@pytest.mark.parametrize("seed", seeds(short=1, long=10))
def test_kills_at_random_moments_end_as_an_unbroken_run(project, seed):
    chance = random.Random(seed)
    kills, has_earlier_job = 0, seed % 2 == 0
    while kills < (10 if THOROUGH else 3):
        project.clear()
        has_earlier_job = not has_earlier_job
        if has_earlier_job:
            project.run_earlier_job()
        for _ in range(chance.randint(1, 2)):
            kills += kill_at_any_moment(project, chance)
        if chance.random() < 0.5:
            kills += kill_while_the_model_is_written(project, chance)
        project.run()
        assert project.results() == project.scene.expected[has_earlier_job]


@pytest.mark.parametrize("seed", seeds(short=1, long=4))
def test_a_full_disk_is_named_and_the_next_job_completes_the_work(project, seed):
    chance, count = random.Random(seed), 6 if THOROUGH else 2
    for step in range(count):
        # The limits are spread over the database's size. The last lets only the model's rows fail.
        share = (step + chance.random()) / (count - 1)
        size = min(1000 + int(project.scene.size_bytes * share), project.scene.size_bytes - 1)
        has_earlier_job = share < 0.75 and seed % 2 == 1
        project.clear()
        if has_earlier_job:
            project.run_earlier_job()
        done = subprocess.run(
            project.command(),
            capture_output=True,
            text=True,
            preexec_fn=lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        )
        said = done.stderr
        # A model that the database cannot take is still written to its folder, with a warning.
        # The database does not know those files as its own, so only --force replaces them.
        is_model_unrecorded = "the model is not stored" in said
        assert done.returncode == (0 if is_model_unrecorded else 1), said
        assert any(cause in said for cause in ("a write failed", "disk is full", "File too large"))
        assert "scene.db: " in said or "scene.frames" in said
        check_a_copy_is_sound(project.database)
        project.run(*(["--force"] if is_model_unrecorded else []))
        assert project.results() == project.scene.expected[has_earlier_job]
