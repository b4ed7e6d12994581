import json
import os
import pty
import re
import shutil
import subprocess

import pytest


@pytest.fixture(scope="module")
def database(tiepoint, rendered, tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "scene.db"
    tiepoint("run", rendered, path, "--quiet")
    return path


def test_json_is_one_object_and_alone_on_stdout(tiepoint, rendered, tmp_path):
    done = tiepoint("run", rendered, tmp_path / "a.db", "--json", "--max-features", "800")
    summary = json.loads(done.stdout)
    assert (summary["images"], summary["features"], summary["pairs_matched"]) == (6, 4800, 15)
    assert len(summary["groups"]) == 1
    assert {"decode", "extract", "match", "verify", "write"} <= set(summary["stages"])
    assert f"using {summary['device']}" in done.stderr


def test_the_summary_is_short_and_quiet_is_silent(tiepoint, rendered, database):
    text = tiepoint("run", rendered, database).stdout
    assert "1 connected group" in text and "nothing was missing" in text
    assert len(text.splitlines()) < 10
    done = tiepoint("verify", database, "--quiet")
    assert done.stdout == done.stderr == ""


def test_a_terminal_gets_progress_bars(program, rendered, tmp_path):
    ours, theirs = pty.openpty()
    command = [program, "run", rendered, tmp_path / "a.db"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    assert b"6/6 photos" in shown and b"15/15 pairs" in shown and b"/s" in shown


def test_unreadable_files_are_named_and_give_status_3(tiepoint, rendered, tmp_path):
    photos = shutil.copytree(rendered, tmp_path / "photos")
    (photos / "half.jpg").write_bytes((photos / "0000.jpg").read_bytes()[:9000])
    (photos / os.fsdecode(b"empty \xff.png")).touch()
    (photos / "notes.txt").touch()
    for _ in range(2):
        done = tiepoint("extract", photos, tmp_path / "a.db", "--json", status=3, errors="replace")
        summary = json.loads(done.stdout)
        assert (summary["images"], summary["other_files"]) == (6, 1)
        assert summary["skipped"] == [
            {"name": "empty \ufffd.png", "cause": "the file is empty"},
            {"name": "half.jpg", "cause": "the JPEG file is cut off"},
        ]
        assert "half.jpg: the JPEG file is cut off" in done.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["--ratoi", "0.7"],
        ["--ratio", "1.5"],
        ["--ratio", "0,7"],
        ["--ratio", "nan"],
        ["--ratio"],
        ["--max-features", "0"],
        ["--max-features", "99999999999"],
        ["--first-octave", "-4"],
        ["--threads", "-1"],
        ["--threads", "two"],
        ["--pairs", "all"],
        ["--device", "tpu"],
        ["--camera-model", "DOUBLE_SPHERE"],
        ["--camera-params", "1,2,3"],
        ["--guided", "--no-guided"],
    ],
)
def test_a_wrong_option_is_named_and_touches_nothing(tiepoint, rendered, tmp_path, words):
    assert words[0] in tiepoint("run", rendered, tmp_path / "a.db", *words, status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", [[], ["walk"], ["run", "one"], ["info"], ["devices", "all"]])
def test_wrong_usage(tiepoint, words):
    assert "tiepoint " in tiepoint(*words, status=2).stderr


@pytest.mark.parametrize("command", ["match", "verify", "info"])
def test_a_mistyped_database_is_an_error(tiepoint, tmp_path, command):
    done = tiepoint(command, tmp_path / "scnee.db", "--json", status=1)
    assert "scnee.db: no such database" in done.stderr
    assert "scnee.db" in json.loads(done.stdout)["error"]
    assert not list(tmp_path.iterdir())


def test_a_missing_device_is_an_error(tiepoint, rendered, tmp_path):
    done = tiepoint("run", rendered, tmp_path / "a.db", "--device", "cuda:99", status=1)
    assert "cuda:99" in done.stderr
    assert not list(tmp_path.iterdir())


def test_devices(tiepoint):
    listed = json.loads(tiepoint("devices", "--json").stdout)
    assert listed["devices"][0]["name"] == "cpu"
    for kind in ("cuda", "opencl"):
        names = [device["name"] for device in listed["devices"]]
        assert (f"{kind}:0" in names) != bool(listed[f"why_no_{kind}"])


def test_without_an_opencl_driver_only_opencl_fails(tiepoint, rendered, tmp_path):
    env = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    words = ("extract", rendered, tmp_path / "scene.db", "--features=surf")
    assert "cannot use opencl:0: " in tiepoint(*words, "--device=opencl", status=1, env=env).stderr
    assert "opencl    none: " in tiepoint("devices", env=env).stdout
    assert "(surf)" in tiepoint(*words, env=env).stdout


def test_sift_is_extracted_and_matched_on_opencl(tiepoint, rendered, tmp_path):
    if why := json.loads(tiepoint("devices", "--json").stdout)["why_no_opencl"]:
        pytest.skip(why)
    done = tiepoint("run", rendered, tmp_path / "scene.db", "--device=opencl", "--max-features=500")
    assert "on the CPU" not in done.stderr and "on opencl:0" in done.stdout


def test_info_on_a_database_an_image_and_a_pair(tiepoint, rendered, database):
    whole = json.loads(tiepoint("info", database, "--json").stdout)
    assert whole["photo_folder"] == str(rendered) and whole["options"]["ratio"] == "0.8"
    image = json.loads(tiepoint("info", database, "0002.jpg", "--json").stdout)
    assert len(image["pairs"]) == 5
    assert image["camera"]["params"][0] == pytest.approx(576, rel=0.03)
    pair = json.loads(tiepoint("info", database, "0002.jpg", "0001.jpg", "--json").stdout)
    assert pair["outcome"] == "verified" and pair["matches"] >= pair["unguided_inliers"] > 100
    assert pair["inliers"] <= pair["verified_inliers"] == pair["guided_inliers"]
    assert (
        f"{pair['unguided_inliers']} inliers"
        in tiepoint("info", database, "0002.jpg", "0001.jpg").stdout
    )
    assert "0001.jpg: verified" in tiepoint("info", database, "0002.jpg").stdout
    assert '"7.jpg"' in tiepoint("info", database, "7.jpg", status=1).stderr


COMMANDS = [
    "run",
    "extract",
    "match",
    "verify",
    "align",
    "localize",
    "report",
    "export",
    "import",
    "merge",
    "info",
    "devices",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_opens_with_what_a_command_does_and_two_examples(tiepoint, command, tmp_path):
    text = tiepoint("help", command).stdout
    assert text == tiepoint(command, "--help").stdout == tiepoint(command, "-h").stdout
    description, usage, examples, common, *_ = text.split("\n\n")
    assert description.endswith(".") and usage.startswith(f"usage: tiepoint {command} ")
    assert common.startswith("Common options:\n  --")
    assert max(map(len, text.splitlines())) <= 100 and not re.search(r"\d{7}", text)
    lines = re.findall(rf"^  tiepoint ({command}\b.*)", examples, re.M)
    assert len(lines) == 2
    for line in lines:
        # The examples' files are absent, which is a failure but not a wrong usage.
        tiepoint(*line.split(), status=0 if command == "devices" else 1, cwd=tmp_path)


@pytest.mark.parametrize(
    ("words", "ending"),
    [
        ("run a b --modle c", "--modle is not an option of `run`; did you mean --model?"),
        ("run a b --max_features=9", "did you mean --max-features?"),
        ("run a b --max-f 9", "did you mean --max-frames or --max-features?"),
        ("match a --no-guide", "did you mean --no-guided?"),
        ("match a --model b", "--model is not an option of `match`; it belongs to `run`"),
        ("run a b -model c", "did you mean --model?"),
        ("run a b --verbose", "see `tiepoint run --help`"),
        ("rnu a b", '"rnu" is not a command; did you mean run?'),
        ("help localise", "did you mean localize?"),
        ("reconstruct", "see `tiepoint --help`"),
    ],
)
def test_a_misspelt_name_gets_a_suggestion(tiepoint, words, ending):
    assert tiepoint(*words.split(), status=2).stderr.endswith(ending + "\n")


@pytest.mark.parametrize("words", ["--model --force", "--masks --json", "--config --quiet"])
def test_an_option_is_not_taken_for_a_forgotten_value(tiepoint, photos, db, tmp_path, words):
    said = tiepoint("run", photos, db, *words.split(), status=2, cwd=tmp_path).stderr
    assert "{} needs a value, but {} follows it".format(*words.split()) in said and not db.exists()


def test_help_and_version(tiepoint):
    assert "tiepoint extract" in tiepoint("--help").stdout
    assert "--max-features" in tiepoint("run", "--help").stdout
    assert "--max-features" not in tiepoint("verify", "--help").stdout
    assert tiepoint("--version").stdout.startswith("tiepoint 0.")
