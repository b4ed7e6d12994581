"""What a release made public stays. cpp_test.cc does the same for the C++ library."""

import json
import re
from pathlib import Path

import pytest
import surface
from databases import sql

import tiepoint as tp

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def today(program):
    return surface.of_build(program.parent, tp)


def test_nothing_that_was_released_is_gone(today):
    assert surface.recorded() and not surface.recorded() - today


def test_nothing_becomes_public_by_accident(today):
    assert not today - surface.recorded(), "see CONTRIBUTING.md for how to record it"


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
    for number, word in enumerate([*outcomes.split(), "overlay", "contradicts_the_view_graph"], 1):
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
            "colmap colmap-text openmvg hloc opensfm alicevision visualsfm bundler",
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


def test_what_a_signature_does_not_show_stays(tiepoint):
    assert tiepoint("--version").stdout == f"tiepoint {tp.__version__}\n"
    assert issubclass(tp.Error, RuntimeError) and issubclass(tp.DeviceMemoryError, tp.Error)
    assert issubclass(tp.OptionError, tp.Error) and issubclass(tp.OptionError, ValueError)
    assert len(tp.Features([[1, 2]], [[0] * 128])) == 1


def test_the_manual_has_every_option_and_its_default(today, tiepoint, photos, db):
    page = (DOCS / "options.md").read_text()
    flags = {item.split("=")[0] for section, item in today if section.startswith("tiepoint ")}
    assert {flag for flag in flags if "--no-" not in flag} <= set(re.findall(r"--[\w-]+", page))
    tiepoint("extract", photos, db)
    for name, value in json.loads(tiepoint("info", db, "--json").stdout)["options"].items():
        (shown,) = re.findall(rf"^\| `--{name}[ `][^|]*\| `?([^|`]*?)`? ?\|", page, re.M)
        is_number = re.fullmatch(r"[-\d.e]+", value)
        expected = {"true": "on", "false": "off"}.get(value, value)
        assert float(shown) == pytest.approx(float(value), 1e-3) if is_number else shown == expected


def test_the_manual_has_every_json_key(today):
    page = (DOCS / "json.md").read_text()
    keys = {re.split(r"\.", item)[-1] for section, item in today if section.startswith("JSON")}
    assert keys - {"*"} <= set(re.findall(r"`(\w+)`", page))


def test_every_command_has_its_name_in_python(today):
    commands = {section.split()[1] for section, _ in today if section.startswith("tiepoint ")}
    assert commands <= {name.rstrip("_") for name in tp.__all__}


def test_every_field_of_the_cpp_options_has_its_name_on_the_command_line(today):
    header = (DOCS.parent / "include/tiepoint/options.h").read_text()
    fields = re.findall(r"^  [\w:]+ (\w+) =", header, re.M)
    flags = {item.rstrip("=") for section, item in today if section == "tiepoint run"}
    assert len(fields) > 20 and {"--" + field.replace("_", "-") for field in fields} <= flags
