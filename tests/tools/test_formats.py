"""Tiepoint's decoders against Pillow's, on real files and on files that other programs write."""

import io

import numpy as np
import pillow_heif
import pytest
from image_files import (
    HEIGHT,
    WIDTH,
    WITH_EXIF,
    as_deep_png,
    as_pnm,
    as_tiff,
    assert_close,
    assert_shows,
    picture,
    saved,
    stored_pixels,
    tolerance,
)
from PIL import Image, ImageOps


def test_every_real_file_agrees_with_pillow(decode, data):
    files = sorted(path for path in (data / "formats").rglob("*") if path.is_file())
    assert len(files) >= 77
    for path in files:
        print(path.name)
        content = path.read_bytes()
        decoded = decode(content)
        assert_shows(
            decoded, stored_pixels(content, decoded.tags["orientation"]), *tolerance(content)
        )


WRITTEN = [
    ("JPEG", "RGB", {}),
    ("JPEG", "L", {}),
    ("JPEG", "CMYK", {}),
    ("JPEG", "RGB", {"progressive": True}),
    ("JPEG", "CMYK", {"progressive": True}),
    ("JPEG", "RGB", {"keep_rgb": True}),
    *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
    ("PNG", "P", {"transparency": 0}),
    *[("PPM", mode, {}) for mode in ("1", "L", "RGB")],
    *[("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK")],
    *[("TIFF", "RGB", {"compression": name}) for name in ("tiff_lzw", "packbits", "jpeg")],
    ("TIFF", "YCbCr", {"compression": "jpeg"}),
    ("TIFF", "YCbCr", {"compression": "tiff_lzw", "strip_size": 4000}),
    ("TIFF", "1", {"compression": "group4"}),
    *[("WEBP", mode, {"lossless": exact}) for mode in ("RGB", "RGBA") for exact in (False, True)],
    *[(kind, mode, {}) for kind in ("HEIF", "AVIF") for mode in ("L", "RGB", "RGBA")],
]


@pytest.mark.parametrize(("kind", "mode", "options"), WRITTEN, ids=str)
def test_written_files_agree_with_pillow_unless_cut_off(decode, kind, mode, options):
    content = saved(picture(mode), kind, **options)
    assert_shows(decode(content), stored_pixels(content), *tolerance(content))
    assert_shows(decode(content + b"a trailer"), stored_pixels(content), *tolerance(content))
    for size in (20, len(content) // 3, len(content) // 2, len(content) - 20):
        assert "cut off" in decode(content[:size], fails=True), size


def test_ycck(decode):
    content = bytearray(saved(picture("CMYK"), "JPEG"))
    content[content.index(b"Adobe") + 11] = 2  # Declares the same numbers to be YCCK.
    assert_shows(decode(content), stored_pixels(content), most=1)


@pytest.mark.parametrize("kind", [*WITH_EXIF, "PPM"])
@pytest.mark.parametrize("size", [(1, 1), (2, 4000), (33, 17)], ids=str)
def test_odd_sizes(decode, kind, size):
    content = saved(picture("L", size), kind)
    assert_shows(decode(content), stored_pixels(content), *tolerance(content))


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 7},
        {"compression": "zlib", "predictor": True},
        {"tile": (32, 64), "compression": "zlib"},
        {"bigtiff": True, "byteorder": ">"},
    ],
    ids=str,
)
def test_tiff_layouts(decode, planar, deep, options):
    samples = np.array(picture("RGBA"))
    samples = samples.astype(np.uint16) * 257 if deep else samples
    content = as_tiff(
        np.moveaxis(samples, 2, 0) if planar else samples,
        photometric="rgb",
        planarconfig="separate" if planar else "contig",
        extrasamples=["unassalpha"],
        **options,
    )
    assert_shows(decode(content), picture("RGBA"), most=1, mean=0.01)


def test_tiff_meanings(decode):
    grey, colours = picture("L"), np.array(picture("RGBA"))
    assert_shows(decode(as_tiff(np.array(grey), photometric="miniswhite")), ImageOps.invert(grey))
    infrared = as_tiff(colours, photometric="rgb", extrasamples=["unspecified"])
    assert_shows(decode(infrared), picture())
    pages = saved(grey, "TIFF", save_all=True, append_images=[ImageOps.invert(grey)])
    assert_shows(decode(pages), grey)
    assert "64-bit" in decode(as_tiff(np.array(grey, np.uint64)), fails=True)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    ("kind", "black", "white"),
    [
        *[(kind, 0, 1) for kind in ("f2", "f4", "f8")],
        *[("f4", 0, 255), ("f4", 290.5, 293.05), ("i2", -1000, 1550), ("u4", 10**6, 10**6 + 5100)],
    ],
)
def test_tiff_of_floats_and_of_signed_or_wide_integers(decode, planar, kind, black, white):
    samples = (black + np.array(picture()) / 255 * (white - black) + 1e-9).astype(kind)
    content = as_tiff(
        np.moveaxis(samples, 2, 0) if planar else samples,
        photometric="rgb",
        planarconfig="separate" if planar else "contig",
        byteorder=">",
    )
    assert_shows(decode(content), picture(), most=1, mean=0.1)


def test_a_float_that_is_no_number_is_transparent(decode):
    samples = np.array(picture("L"), np.float32)
    samples[:10] = np.nan
    samples[10:20] = np.inf
    assert_close(decode(as_tiff(samples)).opacity, 255 * np.isfinite(samples))


@pytest.mark.parametrize("write", [as_deep_png, as_tiff, as_pnm])
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_values_in_16_bits_give_the_8_bit_image(decode, write, mode, bits):
    samples = np.round(np.array(picture(mode)) / 255 * (2**bits - 1)).astype(np.uint16)
    assert_shows(decode(write(samples)), picture(mode), most=1, mean=0.1)


@pytest.mark.parametrize("opaque", [4095, 65535])
def test_12_bit_colours_with_alpha(decode, opaque):
    samples = np.round(np.array(picture("RGBA")) / 255 * [4095, 4095, 4095, opaque])
    assert_shows(decode(as_deep_png(samples)), picture("RGBA"), most=1, mean=0.1)


def test_10_bit_heic(decode):
    samples = np.array(picture()).astype("<u2") * 257
    file = io.BytesIO()
    pillow_heif.from_bytes("RGB;16", (WIDTH, HEIGHT), samples.tobytes()).save(file, quality=95)
    assert_shows(decode(file.getvalue()), picture(), most=12, mean=2)


@pytest.mark.parametrize("white", [15, 255, 1000, 4095])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_pnm_as_text_and_as_bytes(decode, white, mode):
    samples = np.round(np.array(picture(mode)) / 255 * white).astype(int)
    header = f"P{2 if mode == 'L' else 3}\r\n# Remark\r\n{WIDTH} {HEIGHT}\r\n{white}\r\n"
    text = (header + " ".join(map(str, samples.ravel()))).encode()
    for content in (text, as_pnm(samples, white)):
        assert_shows(decode(content), stored_pixels(content), most=1)


def test_masks_are_zero_only_where_black_or_transparent(decode):
    keep = (np.array(picture("L")) > 120).astype(np.uint8)
    paletted = Image.fromarray(1 - keep)
    paletted.putpalette([0, 0, 1, 0, 0, 0])
    faint_blue = Image.fromarray(np.dstack([0 * keep, 0 * keep, keep]))
    deep = keep.astype(np.uint16)
    deep[tuple(np.argwhere(keep)[0])] = 65535
    for content in (
        *(saved(Image.fromarray(keep), kind) for kind in ("PNG", "TIFF", "PPM")),
        *(saved(paletted, kind) for kind in ("PNG", "TIFF")),
        *(write(deep) for write in (as_deep_png, as_tiff, as_pnm)),
        *(saved(Image.fromarray(255 * keep), kind) for kind in ("JPEG", "WEBP", "HEIF")),
        saved(faint_blue, "WEBP", lossless=True),
        saved(Image.fromarray(keep > 0), "TIFF", compression="group4"),
        saved(Image.fromarray(np.dstack([0 * keep + 9, 255 * keep])), "PNG"),
    ):
        assert_close(decode(content).mask, 255 * keep)


def test_a_dark_palette_is_not_brightened(decode):
    dark = picture("L").point(lambda value: value // 8).convert("P")
    assert np.array_equal(decode(saved(dark, "TIFF")).grey, decode(saved(dark, "PNG")).grey)
