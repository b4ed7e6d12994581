"""Which image files the decoders refuse as damaged or unsupported, and the cause that they give."""

import re
import struct
import subprocess

import numpy as np
import pytest
from image_files import (
    as_heic_of_ios_18,
    assert_shows,
    picture,
    saved,
    stored_pixels,
    tolerance,
)
from PIL import Image


@pytest.mark.parametrize(
    ("kind", "name"),
    [("GIF", "GIF"), ("BMP", "BMP"), ("JPEG2000", "JPEG 2000"), ("QOI", "QOI")],
)
def test_other_formats_are_named(decode, kind, name):
    assert f"in the {name} format" in decode(saved(picture(), kind), fails=True)


def test_an_animation_is_named(decode):
    content = saved(picture(), "WEBP", save_all=True, append_images=[picture("L")])
    assert "animated WebP" in decode(content, fails=True)
    content = saved(picture(), "AVIF", save_all=True, append_images=[picture("L")])
    assert "animated AVIF" in decode(content, fails=True)


@pytest.mark.parametrize(
    ("kind", "options", "name"),
    [
        ("PNG", {}, "PNG"),
        ("TIFF", {"compression": "tiff_adobe_deflate"}, "TIFF"),
        ("TIFF", {"compression": "jpeg"}, "TIFF"),
        ("WEBP", {"lossless": True}, "WebP"),
        ("JPEG", {}, "JPEG"),
    ],
)
def test_damage_is_reported(decode, kind, options, name):
    content = bytearray(saved(picture(), kind, **options))
    middle = len(content) // 2
    content[middle : middle + 200] = b"\xff\xd3" * 100
    assert f"damaged {name} file" in decode(content, fails=True)


def test_a_huge_heic_is_refused_by_the_limit(decode):
    content = bytearray(saved(picture(), "HEIF"))
    struct.pack_into(">II", content, content.index(b"ispe") + 8, 60000, 60000)
    assert "60000x60000 pixels is over the limit" in decode(content, fails=True)


def noisy(size=(320, 240)):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, size[::-1], np.uint8))


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 8}, {"progressive": True}])
def test_a_bad_sector_in_a_jpeg_is_found(decode, options):
    content = saved(noisy(), "JPEG", **options)
    for start in range(4096, 12288, 2048):
        assert "JPEG" in decode(content[:start] + bytes(512) + content[start + 512 :], fails=True)


@pytest.mark.parametrize("padding", [bytes(5000), b"\xff" * 5000, b"spare"])
@pytest.mark.parametrize("progressive", [False, True])
def test_padding_before_a_jpegs_end_is_no_damage(decode, padding, progressive):
    content = saved(noisy(), "JPEG", progressive=progressive)
    assert np.array_equal(decode(content[:-2] + padding + content[-2:]).grey, decode(content).grey)


def test_a_progressive_jpeg_whose_scan_ends_before_its_data_is_damaged(decode):
    content = saved(noisy(), "JPEG", progressive=True)
    second_table = content.index(b"\xff\xc4", content.index(b"\xff\xda"))
    for end in second_table, len(content) - 2:
        assert "extraneous" in decode(content[:end] + 100 * b"x" + content[end:], fails=True)


def test_a_segment_between_a_jpegs_pixels_and_its_end_is_no_damage(decode):
    comment = b"\xff\xfe\x00\x42" + 64 * b"c"
    for quality in range(50, 100):
        content = saved(noisy((64, 48)).convert("RGB"), "JPEG", quality=quality)
        assert decode(content[:-2] + comment + content[-2:]).grey.shape == (48, 64)


def test_packbits_runs_that_overflow_their_row_are_damage(decode):
    content = saved(Image.new("L", (200, 50), 9), "TIFF", compression="packbits")
    assert (decode(content).grey == 9).all()
    assert "damaged" in decode(content.replace(b"\xb9\x09", b"\x81\x09", 1), fails=True)


def test_a_progressive_jpeg_that_ends_between_scans_is_cut_off(decode):
    content = saved(picture(), "JPEG", progressive=True)
    assert "cut off" in decode(content[: content.rindex(b"\xff\xda")], fails=True)


def test_a_heic_file_of_ios_18_is_read_or_asks_for_a_newer_libheif(decode, program, tmp_path):
    content = as_heic_of_ios_18(picture("RGBA"))
    (tmp_path / "a.heic").write_bytes(content)
    words = [program.with_name("tiepoint-decode"), tmp_path / "a.heic", tmp_path]
    said = subprocess.run(words, capture_output=True, text=True).stderr
    if re.search(r"this machine has 1\.1[5-7]", said):
        assert "needs libheif 1.18 or later" in said and "damaged" not in said
    else:
        assert_shows(decode(content), stored_pixels(content), *tolerance(content))
