"""Changes photos and masks as users and their programs do."""

import struct

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base


def save_mask(path, left=160, size=(320, 240), **options):
    """It hides the columns before `left`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.uint8(255) * (np.indices(size[::-1])[1] >= left)).save(path, **options)


def add_segment(photo, data):
    """Inserts an APP1 segment into a JPEG file, and leaves its pixels as they are."""
    content = photo.read_bytes()
    photo.write_bytes(
        content[:2] + b"\xff\xe1" + struct.pack(">H", len(data) + 2) + data + content[2:]
    )


def rate(photo):
    """Adds XMP, as a photo manager does."""
    add_segment(photo, b"http://ns.adobe.com/xap/1.0/\0<xmp:Rating>5</xmp:Rating>")


def xmp_with(gpano=None, dji=None):
    """Returns an XMP packet with these GPano and DJI tags."""
    tags = [f'GPano:{name}="{value}"' for name, value in (gpano or {}).items()]
    tags += [f'drone-dji:{name}="{value}"' for name, value in (dji or {}).items()]
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
      <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"
          xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" {" ".join(tags)}/>
      </rdf:RDF></x:xmpmeta>""".encode()


def add_xmp(photo, **tags):
    """Gives a JPEG file new XMP, which takes precedence over any that it has."""
    add_segment(photo, b"http://ns.adobe.com/xap/1.0/\0" + xmp_with(**tags))


def exif_with(gps=None, **tags):
    """Takes tags by Pillow's names, and GPS tags by those names without "GPS"."""
    exif = Image.Exif()
    for name, value in tags.items():
        directory = exif if name in ("Make", "Model", "Orientation") else exif.get_ifd(IFD.Exif)
        directory[Base[name]] = value
    for name, value in (gps or {}).items():
        exif.get_ifd(IFD.GPSInfo)[GPS[f"GPS{name}"]] = value
    return exif


def tag(photo, **tags):
    """Gives a JPEG file new EXIF, which takes precedence over any that it has."""
    add_segment(photo, exif_with(**tags).tobytes())


def position(seconds=0, hemispheres="NE"):
    """GPS tags near 46.5 and 6.5 degrees."""
    tags = {"Latitude": (46, 30, seconds), "Longitude": (6, 30, 0), "Altitude": 400}
    return tags | dict(zip(("LatitudeRef", "LongitudeRef"), hemispheres, strict=False))
