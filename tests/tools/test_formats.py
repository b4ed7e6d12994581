"""Tiepoint's decoders against Pillow's, on real files and on files that other programs write."""

import io
import json
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

pillow_heif.register_heif_opener()

WIDTH, HEIGHT = 150, 100
WITH_EXIF = ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"]
# What undoes each of EXIF's orientations.
UNDO = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.fixture(scope="session")
def decode(program):
    """Returns what Tiepoint reads from a file's bytes, or the cause if `fails`."""

    def run(content, fails=False):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "file").write_bytes(content)
            words = [program.with_name("tiepoint-decode"), folder / "file", folder]
            done = subprocess.run(words, capture_output=True, text=True)
            assert done.returncode == int(fails), done.stderr
            assert done.stderr.count("\n") == int(fails), "a library printed " + done.stderr
            if fails:
                return done.stderr
            images = {path.stem: np.array(Image.open(path)) for path in folder.glob("*.p?m")}
            return SimpleNamespace(**{"opacity": None, **images}, tags=json.loads(done.stdout))

    return run


def picture(mode="RGB", size=(WIDTH, HEIGHT)):
    """Smooth, and unlike itself when turned or mirrored. Its alpha takes every value."""
    x, y = np.meshgrid(np.linspace(0, 1, size[0]), np.linspace(0, 1, size[1]))
    channels = [x, y**2, 0.5 + 0.5 * np.sin(5 * x + 3 * y), (x + y) / 2]
    image = Image.fromarray(np.round(255 * np.dstack(channels)).astype(np.uint8))
    return image.convert(mode) if "A" in mode else image.convert("RGB").convert(mode)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def as_tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **options)
    return file.getvalue()


def as_deep_png(samples):
    """Pillow writes no 16-bit colour."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, channels = np.atleast_3d(samples).shape
    header = struct.pack(">IIBB3x", width, height, 16, {1: 0, 3: 2, 4: 6}[channels])
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


def as_pnm(samples, white=65535):
    header = f"P{5 if samples.ndim == 2 else 6} {samples.shape[1]} {samples.shape[0]} {white}\n"
    return header.encode() + samples.astype(">u2" if white > 255 else "u1").tobytes()


def stored_pixels(content, orientation=1):
    """Pillow's reading as 8-bit RGBA. It turns TIFF and HEIF upright, which is undone."""
    image = Image.open(io.BytesIO(content))
    turned = image.format in ("TIFF", "HEIF") and orientation != 1
    if image.format == "PNG" and image.mode in ("L", "RGB") and "transparency" in image.info:
        # Pillow scales the pixels to 8 bits, but not the colour that stands for transparent.
        key = np.array(image.info["transparency"]) * 255 // (2 ** content[24] - 1)
        image.info["transparency"] = tuple(key.tolist()) if key.ndim else int(key)
    if image.mode.startswith("I"):
        values = np.array(image)
        alpha = np.where(values == image.info.get("transparency", -1), 0, 255)
        image = Image.fromarray(np.dstack([np.round(values / 257), alpha]).astype(np.uint8))
    return (image.transpose(UNDO[orientation]) if turned else image).convert("RGBA")


def assert_close(ours, theirs, most=0, mean=None):
    assert ours.shape == np.shape(theirs)
    difference = np.abs(ours.astype(int) - np.asarray(theirs))
    assert difference.max() <= most
    assert difference.mean() <= (most if mean is None else mean)


def assert_shows(decoded, image, most=0, mean=None):
    # Colours are drawn over grey, and a pixel that is at least half transparent shows nothing.
    alpha = np.array(image.convert("RGBA"))[..., 3:] / 255
    shown = np.where(alpha > 0.5, alpha, 0)
    over_grey = np.round(shown * np.array(image.convert("RGB")) + (1 - shown) * 128)
    assert_close(decoded.colours, over_grey, most, mean)
    assert_close(decoded.grey, image.convert("L"), most, mean)
    opaque = np.array(image.convert("RGBA"))[..., 3] >= 128
    if opaque.all():
        assert decoded.opacity is None
    else:
        assert_close(decoded.opacity, 255 * opaque)


def tolerance(content):
    """The largest and the mean difference that two correct decoders can show."""
    if content.startswith(b"\xff\xd8"):
        return 32, 0.5  # The stored grey is not that of colours that were clipped.
    if content[4:8] == b"ftyp":
        return 48, 1.0  # Versions of libheif enlarge the chroma differently.
    return 1, 0.6  # Pillow cuts 16 bits down to 8, and Tiepoint rounds.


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
    *[("HEIF", mode, {}) for mode in ("L", "RGB", "RGBA")],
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


def test_a_progressive_jpeg_that_ends_between_scans_is_cut_off(decode):
    content = saved(picture(), "JPEG", progressive=True)
    assert "cut off" in decode(content[: content.rindex(b"\xff\xda")], fails=True)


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


def test_a_heic_file_that_needs_a_newer_libheif_is_not_called_damaged(program, tmp_path):
    # iOS 18 has a gain map refer to two images, which libheif refuses before 1.18.
    content = saved(picture("RGBA"), "HEIF")
    at = content.index(b"auxl", content.index(b"iref")) - 4
    reference = content[at : at + 14]
    grown = struct.pack(">I", 16) + reference[4:10] + struct.pack(">H", 2) + 2 * reference[12:]
    content = bytearray(content[:at] + grown + content[at + 14 :])
    for box in b"meta", b"iref":
        start = content.index(box) - 4
        struct.pack_into(">I", content, start, struct.unpack_from(">I", content, start)[0] + 2)
    (tmp_path / "a.heic").write_bytes(content)
    words = [program.with_name("tiepoint-decode"), tmp_path / "a.heic", tmp_path]
    said = subprocess.run(words, capture_output=True, text=True).stderr
    if "auxiliary" not in said and "1.18" not in said:
        pytest.skip("this machine's libheif is new enough")
    assert "needs libheif 1.18 or later" in said and "damaged" not in said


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


def with_exif(kind, main=(), photo=(), gps=(), image=None):
    exif = Image.Exif()
    exif.update({Base.Make: "Acme", Base.Model: "X1", **dict(main)})
    exif.update({ifd: tags for ifd, tags in ((IFD.Exif, photo), (IFD.GPSInfo, gps)) if tags})
    return saved(image or picture(), kind, exif=exif.tobytes())


def taken_at(width, height):
    return {Base.ExifImageWidth: width, Base.ExifImageHeight: height}


MILLIMETRES = {Base.FocalLength: IFDRational(10)}
SENSOR = MILLIMETRES | {Base.FocalPlaneXResolution: IFDRational(508)}  # 200 px.
EQUIVALENT = {Base.FocalLengthIn35mmFilm: 24}  # 100 px.


@pytest.mark.parametrize("kind", WITH_EXIF)
@pytest.mark.parametrize(
    ("photo", "focal_px"),
    [
        (MILLIMETRES, None),
        (SENSOR, 200),
        (SENSOR | {Base.FocalPlaneResolutionUnit: 3}, 508),
        (EQUIVALENT, 100),
        ({Base.FocalLength: IFDRational(0), Base.FocalLengthIn35mmFilm: 0}, None),
        (SENSOR | taken_at(300, 200), 100),
        (SENSOR | taken_at(200, 300), 100),
        (SENSOR | taken_at(200, 100), 200),
        (EQUIVALENT | taken_at(400, 300), None),
    ],
)
def test_focal_lengths(decode, kind, photo, focal_px):
    tags = decode(with_exif(kind, photo=photo)).tags
    assert tags["camera"] == f"Acme X1 {float(photo.get(Base.FocalLength, 0)):g} mm"
    assert tags.get("focal_px") == pytest.approx(focal_px, abs=0.01)


@pytest.mark.parametrize("kind", WITH_EXIF)
def test_a_focal_length_written_as_a_double(decode, kind):
    assert decode(with_exif(kind, photo=SENSOR | {Base.FocalLength: 5.0})).tags["focal_px"] == 100


def position(latitude, longitude):
    return {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: latitude,
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: longitude,
    }


PLACE = position((12.0, 30.0, 36.0), (100.0, 15.0, 0.0))


@pytest.mark.parametrize("kind", WITH_EXIF)
@pytest.mark.parametrize(
    ("gps", "fix"),
    [
        (position((0.0, 0.0, 0.0), (0.0, 0.0, 0.0)), None),
        (PLACE, [-12.51, 100.25]),
        (PLACE | {GPS.GPSAltitude: 420.5}, [-12.51, 100.25, 420.5]),
        (PLACE | {GPS.GPSAltitude: 420.5, GPS.GPSAltitudeRef: b"\1"}, [-12.51, 100.25, -420.5]),
    ],
)
def test_gps(decode, kind, gps, fix):
    assert decode(with_exif(kind, gps=gps)).tags.get("gps") == pytest.approx(fix, abs=1e-9)


@pytest.mark.parametrize(
    ("kind", "mode"), [*((kind, "RGB") for kind in WITH_EXIF), ("TIFF", "RGBA"), ("HEIF", "RGBA")]
)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_are_told_but_not_applied(decode, kind, mode, orientation):
    image = picture(mode, (151, 99))  # At an odd size, a HEIF file also asks to be cropped.
    content = with_exif(kind, main={Base.Orientation: orientation}, image=image)
    decoded = decode(content)
    assert decoded.tags["orientation"] == orientation
    assert_close(decoded.grey, image.convert("L"), most=40, mean=3)
    assert_shows(decoded, stored_pixels(content, orientation), *tolerance(content))


@pytest.mark.parametrize(
    ("kind", "name"),
    [("GIF", "GIF"), ("BMP", "BMP"), ("AVIF", "AVIF"), ("JPEG2000", "JPEG 2000"), ("QOI", "QOI")],
)
def test_other_formats_are_named(decode, kind, name):
    assert f"in the {name} format" in decode(saved(picture(), kind), fails=True)


def test_an_animation_is_named(decode):
    content = saved(picture(), "WEBP", save_all=True, append_images=[picture("L")])
    assert "animated WebP" in decode(content, fails=True)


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


def test_a_dark_palette_is_not_brightened(decode):
    dark = picture("L").point(lambda value: value // 8).convert("P")
    assert np.array_equal(decode(saved(dark, "TIFF")).grey, decode(saved(dark, "PNG")).grey)


def test_packbits_runs_that_overflow_their_row_are_damage(decode):
    content = saved(Image.new("L", (200, 50), 9), "TIFF", compression="packbits")
    assert (decode(content).grey == 9).all()
    assert "damaged" in decode(content.replace(b"\xb9\x09", b"\x81\x09", 1), fails=True)
