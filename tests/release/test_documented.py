"""The manual describes the options and keys, and the words that it lists are the program's."""

import json
import re
from pathlib import Path

import documented
import pytest
from databases import sql

import tiepoint as tp

DOCS = Path(__file__).parents[2] / "docs"


def test_the_words_for_outcomes_and_kinds_stay(job, db):
    def told_after(statement, key):
        sql(db, statement)
        return tp.info(db, "0000.jpg", "0001.jpg")[key]

    job()
    kinds = "none other calibrated uncalibrated planar panoramic planar_or_panoramic"
    for number, kind in enumerate(kinds.split()):
        assert told_after(f"UPDATE two_view_geometries SET config = {number}", "kind") == kind
        with tp.Database(db) as opened:
            assert opened.geometry_of("0000.jpg", "0001.jpg").kind == kind
    sql(db, "UPDATE two_view_geometries SET rows = 0, data = NULL")
    outcomes = "rejected_by_another_program too_few_features too_few_matches no_consistent_geometry"
    outcomes += " overlay contradicts_the_view_graph look_alike excluded"
    for number, word in enumerate(outcomes.split(), 1):
        assert told_after(f"UPDATE tiepoint_pairs SET outcome = {number}", "outcome") == word


def test_the_words_for_unfinished_pairs_stay(job, db):
    def outcome_after(statement):
        sql(db, statement)
        return tp.info(db, "0000.jpg", "0001.jpg")["outcome"]

    job()
    assert outcome_after("DELETE FROM two_view_geometries") == "not_verified_yet"
    assert outcome_after("DELETE FROM matches") == "not_matched_yet"
    sql(db, "INSERT INTO tiepoint_laplacians VALUES (1, NULL)")
    surf = "UPDATE descriptors SET cols = 64 WHERE image_id = 1"
    assert outcome_after(surf) == "different_feature_types"
    assert outcome_after("DELETE FROM tiepoint_pairs") == "not_paired"


@pytest.mark.parametrize(
    ("words", "values"),
    [
        (
            ["export", "a.db", "out", "--format=none"],
            "colmap colmap-text openmvg hloc opensfm alicevision visualsfm bundler "
            "tracks ply splat",
        ),
        (["import", "source", "a.db", "--format=none"], "colmap-text hloc"),
        (["match", "a.db", "--device=none"], "auto cpu cuda opencl"),
        (
            ["match", "a.db", "--camera-model=none"],
            "SIMPLE_PINHOLE PINHOLE SIMPLE_RADIAL RADIAL OPENCV OPENCV_FISHEYE FULL_OPENCV FOV "
            "SIMPLE_RADIAL_FISHEYE RADIAL_FISHEYE THIN_PRISM_FISHEYE",
        ),
    ],
)
def test_the_values_that_the_help_does_not_show_stay(tiepoint, words, values):
    assert set(values.split()) <= set(re.findall(r"[\w-]+", tiepoint(*words, status=2).stderr))


def test_the_package_has_the_programs_version(tiepoint):
    assert tiepoint("--version").stdout == f"tiepoint {tp.__version__}\n"


def test_the_manual_has_every_option_and_its_default(program, tiepoint, photos, db):
    page = (DOCS / "options.md").read_text()
    flags = set(documented.flags(program))
    assert len(flags) > 40
    assert {flag for flag in flags if "--no-" not in flag} <= set(re.findall(r"--[\w-]+", page))
    tiepoint("extract", photos, db)
    stored = json.loads(tiepoint("info", db, "--json").stdout)["options"]
    # Only a library sets the extractor's identity, which is thus no flag.
    del stored["extractor"]
    for name, value in stored.items():
        (shown,) = re.findall(rf"^\| `--{name}[ `][^|]*\| `?([^|`]*?)`? ?\|", page, re.M)
        is_number = re.fullmatch(r"[-\d.e]+", value)
        expected = {"true": "on", "false": "off"}.get(value, value)
        assert float(shown) == pytest.approx(float(value), 1e-3) if is_number else shown == expected


# These are the sections of json.md that describe each kind of output.
JSON_SECTIONS = {
    "job": ["A database", "A camera", "A job", "Times"],
    "info": ["A database", "A camera", "What `info` adds"],
    "align": ["A model", "Times"],
    "localize": ["`localize`"],
    "image": ["An image", "A camera", "A pair"],
    "pair": ["A pair", "Its geometry"],
    "report": ["A verdict"],
    "other": ["The other commands"],
}

# The manual leaves these keys out on purpose, with all that they contain, so that they may change.
UNDOCUMENTED_COUNTS = {"images_with_still_background", "pairs_disputed", "pairs_outdated"}
UNDOCUMENTED_KEYS = {
    "job": {*UNDOCUMENTED_COUNTS, "done.pairs_published"},
    "info": {
        *UNDOCUMENTED_COUNTS,
        "images_with_gps_accuracy",
        "known_poses",
        "listed_photos",
        "listed_to_exclude",
        "listed_to_keep",
        "rigs",
    },
    "align": {
        "model.aligned",
        "model.written",
        "model.pieces[].rigs[].cameras[].as_given",
        "model.pieces[].rigs[].frames",
        "model.pieces[].rigs[].scale",
    },
    "localize": {"device", "images", "photos[].seconds", "seconds"},
    "image": {"mean_track_length", "observations", "pairs[].disputed", "pairs[].kept"},
    "pair": {"disputed", "kept"},
    "report": {"conflicts[].inliers"},
    "other": set(),
}


@pytest.fixture(scope="module")
def printed_keys(program, tmp_path_factory):
    return documented.json_keys(program.parent, tmp_path_factory.mktemp("json"))


@pytest.mark.parametrize("output", JSON_SECTIONS)
def test_the_manual_has_exactly_the_supported_json_keys(printed_keys, output):
    printed, undocumented = printed_keys[output], UNDOCUMENTED_KEYS[output]
    assert undocumented <= printed
    inside = tuple(path + separator for path in undocumented for separator in (".", "[]"))
    supported = {path for path in printed - undocumented if not path.startswith(inside)}
    by_heading = documented.keys_by_heading((DOCS / "json.md").read_text())
    listed = {key for heading in JSON_SECTIONS[output] for key in by_heading[heading]}
    assert {path.split(".")[-1] for path in supported} - {"*"} == listed


def test_every_table_of_json_keys_is_checked():
    by_heading = documented.keys_by_heading((DOCS / "json.md").read_text())
    checked = {heading for headings in JSON_SECTIONS.values() for heading in headings}
    assert {heading for heading, keys in by_heading.items() if keys} == checked
