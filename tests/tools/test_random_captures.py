"""After random edits of a rig's photos or of a folder of clips, `run` equals a fresh run."""

import copy
import json
import random
import shutil
import subprocess

import pytest
from clip_files import encode_clip, frame_files
from databases import content, rigs
from random_cases import THOROUGH, seeds
from results import aligned, tracks

TURNS = 8 if THOROUGH else 2
# This clip is never edited, so that the folder stays the same shoot.
ANCHOR = "anchor.mp4"
CLIP_NAMES = "a.mp4", "b.mp4", "day/a.mp4"


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def check_against_a_fresh_run(job, program, db, tmp_path):
    """Takes every option of the database. Returns the model, or None if no photo can be placed."""

    def results(database, *words):
        return {
            "database": content(database),
            "tracks": tracks(program, database),
            "frames": frame_files(database),
            "model": aligned(program, database, database.with_name("sparse"), *words, decimals=6),
        }

    def check(options):
        folder = tmp_path / "fresh"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        job(*options, database=folder / "scene.db")
        expected = results(folder / "scene.db")
        job("--prune", "--recalibrate")
        assert results(db, "--restart") == expected
        return expected["model"]

    return check


class CaptureEditor:
    """Changes the files of a capture, and the options, at random."""

    def __init__(self, seed, folder, choices):
        self.random, self.folder, self.choices = random.Random(seed), folder, choices
        self.values = {name: values[0] for name, values in choices.items()}

    def options(self):
        return [f"--{name}={value}" for name, value in self.values.items()]

    def change_an_option(self):
        name = self.random.choice(sorted(self.choices))
        self.values[name] = self.random.choice(self.choices[name])

    def edit(self):
        for edit in self.random.choices([*self.edits(), self.change_an_option], k=3):
            edit()


class RigEditor(CaptureEditor):
    def __init__(self, seed, folder, rendered):
        self.rig = folder.with_name("rig.json")
        choices = {"rig": [self.rig], "max-features": [400, 300], "tie-points": [100, 0]}
        super().__init__(seed, folder, choices | {"pairs": ["exhaustive", "sequential"]})
        self.originals = rendered / "images"
        self.true_rig = json.loads((rendered / "rig.json").read_text())
        shutil.copytree(self.originals, folder, dirs_exist_ok=True)
        shutil.copy(rendered / "rig.json", self.rig)

    def edits(self):
        return self.delete_or_restore, self.miss_the_instant, self.rewrite_the_rig_file

    def any_name(self):
        """The first two frames stay, so that every camera keeps a pair."""
        camera = self.random.choice(["left", "right", "up"])
        return f"{camera}/{self.random.randrange(2, 4):04}.jpg"

    def delete_or_restore(self):
        name = self.any_name()
        if (self.folder / name).exists():
            (self.folder / name).unlink()
        else:
            shutil.copy(self.originals / name, self.folder / name)

    def miss_the_instant(self):
        """Renames a photo, which puts it into a frame of its own."""
        photo = self.folder / self.any_name()
        if photo.exists():
            photo.rename(photo.with_name(f"late{photo.name}"))

    def rewrite_the_rig_file(self):
        (rig,) = copy.deepcopy(self.true_rig)
        unit = self.random.choice([1, 100])
        for camera in rig["cameras"][1:]:
            translation = camera["cam_from_rig_translation"]
            translation[:] = [unit * value for value in translation]
            if self.random.random() < 0.3:
                del camera["cam_from_rig_rotation"], camera["cam_from_rig_translation"]
            if self.random.random() < 0.3:
                del camera["camera_model_name"], camera["camera_params"]
        if self.random.random() < 0.2:
            rig["cameras"].pop()
        self.rig.write_text(json.dumps([rig]))


class ClipEditor(CaptureEditor):
    """Every clip has a name of its own, and moves only to a free one. Where another clip's frames
    have its new name, its frames keep their old one, and so differ from a fresh run's."""

    def __init__(self, seed, folder, clips, small):
        choices = {"frame-rate": [2, 1, 0], "max-frames": [0, 5], "tie-points": [100, 0]}
        super().__init__(seed, folder, choices | {"max-features": [300]})
        self.clips, self.photos = clips, sorted(small.iterdir())
        (folder / "day").mkdir()
        for name in ANCHOR, "a.mp4":
            shutil.copy(clips[name][0], folder / name)

    def edits(self):
        of_clips = self.add_or_replace, self.delete, self.subtitle
        return *of_clips, self.add_or_delete_a_photo, self.delete_a_frame

    def any_name(self):
        return self.folder / self.random.choice(CLIP_NAMES)

    def add_or_replace(self):
        name = self.random.choice(CLIP_NAMES)
        shutil.copy(self.random.choice(self.clips[name]), self.folder / name)

    def run_with_a_clip_moved(self, run):
        if (clip := self.any_name()).exists():
            moved = clip.rename(self.folder / "day/moved.mp4")
            run()
            moved.rename(clip)
            run()

    def delete(self):
        self.any_name().unlink(missing_ok=True)

    def subtitle(self):
        """Gives a clip a drone's positions, or takes them away."""
        file = self.random.choice([self.folder / ANCHOR, self.any_name()]).with_suffix(".srt")
        if file.exists():
            return file.unlink()
        latitude = 47 + self.random.random() / 1000
        cue = f"[latitude: {latitude:.6f}] [longitude: 8.5] [rel_alt: 20.0 abs_alt: 450.0]"
        return file.write_text(f"1\n00:00:00,000 --> 00:00:02,000\n{cue}\n")

    def add_or_delete_a_photo(self):
        photo = self.folder / self.random.choice(["still.jpg", "day/still.jpg"])
        if photo.exists():
            photo.unlink()
        else:
            shutil.copy(self.random.choice(self.photos), photo)

    def delete_a_frame(self):
        frames = sorted(self.folder.with_name("scene.frames").rglob("frame_*.jpg"))
        self.random.choice(frames).unlink()


@pytest.fixture(scope="module")
def clips(small, tmp_path_factory):
    """Two clips of the hall for each name, with three frames each and none like another."""
    folder, originals = tmp_path_factory.mktemp("clips"), sorted(small.iterdir())
    forwards = [originals[first : first + 3] for first in (2, 0, 5, 3)]
    return {
        name: [encode_clip(frames[::step], folder / f"{number}{step:+}.mp4") for step in (1, -1)]
        for number, (name, frames) in enumerate(zip((ANCHOR, *CLIP_NAMES), forwards, strict=True))
    }


@pytest.mark.parametrize("seed", seeds(short=1, long=12))
def test_random_edits_of_a_rig_end_as_a_fresh_run(
    job, program, check_against_a_fresh_run, rendered_rig, photos, db, seed
):
    editor, model = RigEditor(seed, photos, rendered_rig), db.with_name("sparse")
    job(*editor.options(), "--model", model)
    for _ in range(TURNS):
        editor.edit()
        job(*editor.options())
        for piece in aligned(program, db, model):
            assert all((photos / name).exists() for name in piece["images"])
        editor.edit()
        job(*editor.options())
        assert check_against_a_fresh_run(editor.options()) and rigs(db)


@pytest.mark.parametrize("seed", seeds(short=1, long=12))
def test_random_edits_of_clips_end_as_a_fresh_run(
    job, program, check_against_a_fresh_run, clips, small, photos, db, seed
):
    editor, model = ClipEditor(seed, photos, clips, small), db.with_name("sparse")

    def edit_and_run():
        """A clip that has taken the name of another needs --force, and costs nothing without."""
        editor.edit()
        before = content(db)
        command = [program, "run", photos, db, "--device=cpu", *editor.options()]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            assert done.returncode == 1 and "--force" in done.stderr, done.stderr
            assert content(db) == before
            job(*editor.options(), "--force")

    job(*editor.options(), "--model", model)
    for _ in range(TURNS):
        edit_and_run()
        aligned(program, db, model)
        editor.run_with_a_clip_moved(lambda: job(*editor.options()))
        edit_and_run()
        check_against_a_fresh_run(editor.options())
