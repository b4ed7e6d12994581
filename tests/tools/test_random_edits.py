"""After random edits, `run` leaves what a fresh run would, and no export holds anything stale."""

import itertools
import json
import random
import shutil
import subprocess

import pytest
import readers
from databases import content, mapped, verified
from photo_edits import exif_with, position, rate, save_mask, tag
from PIL import Image
from random_cases import THOROUGH, seeds
from results import aligned, tracks

OPTIONS = {
    "features": ["sift", "surf"],
    "max-features": ["300", "450"],
    "max-image-size": ["280"],
    "octaves": ["3"],
    "upright": ["true"],
    "levels": ["2", "4"],
    "first-octave": ["0"],
    "initial-blur": ["1.4"],
    "peak-threshold": ["0.01", "auto"],
    "edge-threshold": ["8"],
    "min-scale": ["1"],
    "normalization": ["l2"],
    "intervals": ["3"],
    "sampling-step": ["2"],
    "hessian-threshold": ["0.0001"],
    "cameras": ["single", "folder", "image", "exif"],
    "camera-model": ["RADIAL", "PINHOLE"],
    "camera-params": ["288,160,120,0", "300,161,119,0.01"],
    "camera-size": ["320x240"],
    "pairs": ["sequential", "exhaustive", "retrieval"],
    "overlap": ["1", "3"],
    "power-of-two": ["true"],
    "loop-closure": ["false"],
    "neighbours": ["2"],
    "ratio": ["0.7", "0.85"],
    "max-distance": ["0.5"],
    "cross-check": ["false"],
    "max-matches": ["60"],
    "max-error": ["2", "3"],
    "min-inliers": ["30"],
    "seed": ["1"],
    "min-motion": ["8"],
    "still-background": ["false"],
    "second-look": ["false"],
    "guided": ["false"],
    "view-graph": ["false"],
    "tie-points": ["0", "50"],
}
# The edits change what these options name.
OTHER_OPTIONS = {"masks", "image-list", "exclude-pairs", "keep-pairs", "rig"}
# These are for clips, in test_random_captures.py.
OTHER_OPTIONS |= {"frames", "frame-rate", "max-frames", "clips"}
# This needs an extractor, and is tested in tests/python/test_extractor.py.
OTHER_OPTIONS |= {"extractor"}
# These need a model, and are tested in test_known_poses.py and test_align.py.
OTHER_OPTIONS |= {"poses", "refine-poses", "refine-principal-point"}
# Setting one of these resets the others that would then be an error.
CONFLICTS = {
    "camera-model": ["camera-params", "camera-size"],
    "camera-params": ["camera-model", "camera-size"],
}
# This photo is never edited, so that the folder stays the same shoot and some mask stays in use.
ANCHOR = "anchor.jpg"


def word_for(name, value):
    switches = {"true": f"--{name}", "false": f"--no-{name}"}
    return switches.get(value, f"--{name}={value}")


class Choices:
    """Keeps track of the options that differ from their defaults."""

    def __init__(self, generator):
        self.random = generator
        self.values, self.changes = {}, {}

    def reset(self, name):
        if self.values.pop(name, None):
            self.changes[name] = f"--reset={name}"
        if name == "camera-params":
            self.reset("camera-size")

    def set(self, name, value):
        if name == "camera-size":
            self.set("camera-params", self.values.get("camera-params", OPTIONS["camera-params"][0]))
        for other in CONFLICTS.get(name, []):
            self.reset(other)
        self.values[name] = value
        self.changes[name] = word_for(name, value)

    def change_any(self):
        name = self.random.choice(sorted(OPTIONS))
        if name in self.values and self.random.random() < 0.5:
            self.reset(name)
        else:
            self.set(name, self.random.choice(OPTIONS[name]))

    def take_changes(self):
        """Returns the words that tell the next job of the options that have changed."""
        words, self.changes = list(self.changes.values()), {}
        return words

    def words(self):
        """Returns the words that give a new database the same options."""
        return [word_for(name, value) for name, value in self.values.items()]


class Editor:
    """Changes photos, masks, the lists and options at random."""

    def __init__(self, seed, photos, originals, folder):
        self.random = random.Random(seed)
        self.photos, self.originals = photos, sorted(originals.iterdir())
        self.masks, self.list = folder / "masks", folder / "list.txt"
        self.choices, self.unlisted = Choices(self.random), set()
        self.excluded, self.kept = folder / "excluded.txt", folder / "kept.txt"
        self.rig, self.rig_random = folder / "rig.json", random.Random(seed)
        self.pair_random = random.Random(seed)
        shutil.copy(self.originals[4], photos / ANCHOR)
        save_mask(self.masks / f"{ANCHOR}.png", 10)
        self.write_list()

    def names(self):
        return {str(photo.relative_to(self.photos)) for photo in self.photos.rglob("*.jpg")}

    def write_list(self):
        listed = sorted(self.names() - self.unlisted)
        self.list.write_text("\n".join(listed))
        pairs = [" ".join(pair) for pair in itertools.combinations(listed, 2)]
        self.pair_random.shuffle(pairs)
        for file in self.excluded, self.kept:
            count = self.pair_random.randrange(3)
            file.write_text("\n".join(pairs[:count]))
            del pairs[:count]
        other = {"image_prefix": "sub/"}
        if self.rig_random.random() < 0.5:
            other |= {"cam_from_rig_rotation": [1, 0, 0, 0], "cam_from_rig_translation": [1, 0, 0]}
        if self.rig_random.random() < 0.5:
            other |= {"camera_model_name": "SIMPLE_PINHOLE", "camera_params": [288, 160, 120]}
        reference = {"image_prefix": "", "ref_sensor": True}
        self.rig.write_text(json.dumps([{"cameras": [reference, other]}]))

    def any_photo(self):
        return self.photos / self.random.choice(sorted(self.names() - {ANCHOR}))

    def any_name(self):
        name = (
            self.photos / self.random.choice(["", "", "sub"]) / f"{self.random.randrange(9):04}.jpg"
        )
        name.parent.mkdir(exist_ok=True)
        return name

    def add_or_replace(self):
        focal = self.random.choice([0, 0, 31, 35, 120])
        exif = exif_with(FocalLengthIn35mmFilm=focal)
        Image.open(self.random.choice(self.originals)).save(self.any_name(), quality=90, exif=exif)

    def copy(self):
        self.any_name().write_bytes(self.any_photo().read_bytes())

    def rename(self):
        self.any_photo().rename(self.any_name())

    def exchange(self):
        first, second = self.any_photo(), self.any_photo()
        contents = first.read_bytes(), second.read_bytes()
        first.write_bytes(contents[1])
        second.write_bytes(contents[0])

    def delete(self):
        if len(self.names()) > 3:
            self.any_photo().unlink()

    def rate(self):
        rate(self.any_photo())

    def retag(self):
        tag(
            self.any_photo(),
            Make="Maker",
            FocalLengthIn35mmFilm=31,
            BodySerialNumber=self.random.choice("AB"),
            DigitalZoomRatio=self.random.choice([1.0, 1.0, 2.0]),
            gps=position(self.random.randrange(60), self.random.choice(["NE", "SW", ""])),
        )

    def unlist_or_list(self):
        self.unlisted ^= {str(self.any_photo().relative_to(self.photos))}

    def mask(self):
        path = self.masks / self.any_photo().relative_to(self.photos).with_suffix(".png")
        path.unlink() if path.exists() else save_mask(path, self.random.randrange(150))

    def edit(self):
        """Returns the words that tell the next job of the options that changed."""
        edits = [self.add_or_replace, self.copy, self.rename, self.exchange, self.delete]
        edits += [self.rate, self.retag, self.unlist_or_list, self.mask]
        for edit in self.random.choices(edits + 4 * [self.choices.change_any], k=4):
            edit()
        self.write_list()
        return self.choices.take_changes()

    def mishap(self, job, program, db):
        """Runs a job on inputs that are wrong for a moment, which must cost nothing."""
        job()
        before = content(db)
        kind = self.random.choice(["damage", "shoot", "masks", "subfolder", "pair list"])
        if kind == "damage":
            photo = self.photos / self.random.choice(sorted(self.names() - self.unlisted))
            whole = photo.read_bytes()
            photo.write_bytes(whole[: len(whole) // 2])
            run(program, "run", self.photos, db)
            assert str(photo.relative_to(self.photos)) not in mapped(db)
            photo.write_bytes(whole)
            assert job()["work"][:2] == (0, 0)
            return
        if kind == "shoot":
            other = shutil.copytree(self.photos, db.with_name("other"))
            for photo in other.rglob("*.jpg"):
                Image.open(photo).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(photo)
            assert run(program, "run", other, db) == 1
            shutil.rmtree(other)
        elif kind == "masks":
            away = self.masks.rename(self.masks.with_name("away"))
            self.masks.mkdir()
            assert run(program, "run", self.photos, db) == 1
            away.replace(self.masks)
        elif kind == "subfolder":
            run(program, "run", self.photos / "sub", db)
        elif verified(db):
            db.with_name("pairs.txt").write_text(" ".join(min(verified(db))))
            job("--pair-list", db.with_name("pairs.txt"), command="match")
            job()
        after = content(db)
        assert all(after[key][1] == before[key][1] for key in before if isinstance(key, str))
        assert all(after[key][0] == before[key][0] for key in before if isinstance(key, tuple))


def run(program, *words):
    return subprocess.run([program, *words], capture_output=True).returncode


def exported(program, db, out):
    """Exports over any earlier export. Returns what hloc gets, or None if that was refused."""
    if run(program, "export", db, out, "--format=hloc", "--force") != 0:
        return None
    features, matches = readers.hloc(out)
    photos = {str(path.relative_to(out / "images")) for path in (out / "images").rglob("*.jpg")}
    assert photos == features.keys()
    return (
        {name: points.tobytes() for name, (points, _) in features.items()},
        {pair: rows.tobytes() for pair, rows in matches.items()},
    )


@pytest.mark.parametrize("seed", seeds(short=9, long=32))
def test_random_edits_end_as_a_fresh_run(
    job, fresh, program, tiepoint, photos, small, db, tmp_path, seed
):
    editor = Editor(seed, photos, small, tmp_path)
    inputs = ("--masks", editor.masks, "--image-list", editor.list)
    inputs += ("--exclude-pairs", editor.excluded, "--keep-pairs", editor.kept)
    if seed % 4 == 0:
        inputs += ("--rig", editor.rig)
        (photos / "sub").mkdir()
        for index in range(2):
            shutil.copy(editor.originals[5 + index], photos / f"sub/{index:04}.jpg")
        editor.write_list()
    out, model, new = tmp_path / "out", tmp_path / "sparse", tmp_path / "fresh.db"
    job(*inputs)
    for turn in range(8 if THOROUGH else 2):
        for _ in range(editor.random.randint(1, 2)):
            words = editor.edit()
            early = exported(program, db, out)
            job()
            # An export before the run is refused, or has nothing that the run then changes.
            features, _ = exported(program, db, out)
            assert early is None or early[0].items() <= features.items()
            job(*words)
            assert (
                mapped(db)
                <= exported(program, db, out)[0].keys()
                == editor.names() - editor.unlisted
            )
            if editor.random.random() < 0.3:
                job(command=editor.random.choice(["extract", "match", "verify"]))
        # From the second turn on, this starts from the model of the photos as they were before.
        for piece in aligned(program, db, model) or []:
            assert piece["images"].keys() <= editor.names() - editor.unlisted
        editor.mishap(job, program, db)
        job("--prune", "--recalibrate", *editor.edit())
        assert content(db) == fresh(*inputs, *editor.choices.words())
        assert exported(program, db, out) == exported(program, new, tmp_path / "new")
        assert tracks(program, db) == tracks(program, new)
        if turn % 2 == 1:
            expected = aligned(program, new, tmp_path / f"fresh{turn}")
            assert aligned(program, db, model, "--restart") == expected
        told = json.loads(tiepoint("info", db, "--json").stdout)
        assert all(camera["images"] for camera in told["cameras"]) and not told["left_out"]
        assert told["pairs_outdated"] == 0


@pytest.mark.parametrize("features", ["sift", "surf"])
def test_every_stored_option_ends_as_a_fresh_run(job, fresh, tiepoint, db, features):
    """Changes each option in turn, in a shuffled order, on top of the changes before it."""
    job(f"--features={features}")
    stored = json.loads(tiepoint("info", db, "--json").stdout)["options"]
    assert stored.keys() == OPTIONS.keys() | OTHER_OPTIONS
    choices = Choices(random.Random(features))
    choices.set("features", features)
    for name in choices.random.sample(sorted(OPTIONS.keys() - {"features"}), len(OPTIONS) - 1):
        choices.set(name, choices.random.choice(OPTIONS[name]))
        job("--prune", *choices.take_changes())
        assert content(db) == fresh(*choices.words()), name
