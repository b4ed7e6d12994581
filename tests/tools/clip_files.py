"""Makes clips, and reads the frames that Tiepoint writes of them."""

import subprocess

from databases import digest, ids


def encode_clip(photos, clip):
    """Encodes the JPEG files as H.264 at two frames a second, and returns the clip's path."""
    clip.parent.mkdir(parents=True, exist_ok=True)
    source = "-v", "error", "-f", "image2pipe", "-c:v", "mjpeg", "-framerate", "2", "-i", "-"
    encoding = "-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p"
    content = b"".join(photo.read_bytes() for photo in photos)
    subprocess.run(["ffmpeg", *source, *encoding, clip], input=content, check=True)
    return clip


def frame_files(database):
    """Returns a digest of each image's file in the frames folder, if the database has one."""
    folder = database.with_suffix(".frames")
    names = ids(database) if folder.exists() else ()
    return {name: digest((folder / name).read_bytes()) for name in names}
