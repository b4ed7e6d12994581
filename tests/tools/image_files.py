"""Writes image files, and compares what Tiepoint decodes from them with Pillow's reading."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import tifffile
from PIL import Image

pillow_heif.register_heif_opener()

WIDTH, HEIGHT = 150, 100
WITH_EXIF = ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF"]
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


def as_heic_of_ios_18(image):
    """iOS 18 has a gain map and EXIF refer to two images, which libheif refuses before 1.18.
    Here the alpha channel of `image` stands for the gain map."""

    def grow(start, count):
        struct.pack_into(">I", content, start, struct.unpack_from(">I", content, start)[0] + count)

    exif = Image.Exif()
    exif[0x010F] = "Apple"
    both = {"save_all": True, "append_images": [image.convert("RGB")], "exif": exif.tobytes()}
    content = bytearray(saved(image, "HEIF", **both))
    second_id = content[content.rindex(b"hvc1", 0, content.index(b"iprp")) - 4 :][:2]
    for kind in b"auxl", b"cdsc":
        start = content.index(kind, content.index(b"iref")) - 4
        content[start + 11] = 2
        content[start + 14 : start + 14] = second_id
        for box in start, content.index(b"iref") - 4, content.index(b"meta") - 4:
            grow(box, 2)
    # The last brand makes room for the two ids, so that the pixels stay at their offsets.
    grow(0, -4)
    del content[content[3] : content[3] + 4]
    return bytes(content)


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
    if content[4:12] == b"ftypavif":
        return 12, 1.25  # libheif repeats the chroma, and Pillow's libavif interpolates it.
    if content[4:8] == b"ftyp":
        return 48, 1.0  # Versions of libheif enlarge the chroma differently.
    return 1, 0.6  # Pillow cuts 16 bits down to 8, and Tiepoint rounds.
