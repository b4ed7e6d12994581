"""Writes small valid inputs for each fuzzer: write_seeds.py BUILD CORPUS_FOLDER.

A fuzzer that starts from nothing never gets past a file's signature. The comment at the top of each
fuzzer gives the form of its inputs.
"""

import json
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[1] / "tools")]

from clip_files import encode_clip
from image_files import WITH_EXIF, as_deep_png, as_pnm, as_tiff, picture, saved
from photo_edits import exif_with, position, xmp_with

GPANO = {"ProjectionType": "equirectangular", "FullPanoWidthPixels": 2000}
DJI = {"GpsLatitude": 47.1, "GpsLongitude": 8.5, "AbsoluteAltitude": "+450", "RtkFlag": 50}
DJI |= {"RtkStdLon": 0.01, "RtkStdLat": 0.02, "RtkStdHgt": 0.03}
DJI |= {"GimbalPitchDegree": -10, "GimbalRollDegree": 0}
EXIF = exif_with(position(), Make="Maker", Orientation=6, FocalLengthIn35mmFilm=31)
SUBTITLES = """1
00:00:00,000 --> 00:00:01,000
[focal_len : 240] [latitude: 47.1] [longitude: 8.5] [rel_alt: 20.0 abs_alt: 450.0]

2
00:00:01,000 --> 00:00:02,000
DZOOM 1.000, GPS (8.5, 47.1, 19), D 24.3m, H 20.0m

3
00:00:02,000 --> 00:00:03,000
GPS(47.1,8.5,0.0M) BAROMETER:20.0M
"""
POSE = 1, 0, 0, 0, 1, 2, 3
PINHOLE = 500, 500, 320, 240


def doubles(*values):
    return struct.pack(f"<{len(values)}d", *values)


def of_parity(text, parity):
    """Some fuzzers choose their parser by whether the input's length is even."""
    return text + "\n" * ((len(text) + parity) % 2)


def photos():
    image, ramp = picture(size=(24, 16)), np.arange(48, dtype=np.uint16).reshape(4, 4, 3) * 1000
    seeds = [saved(image, kind, exif=EXIF.tobytes()) for kind in WITH_EXIF]
    seeds += [saved(picture("RGBA", (24, 16)), kind) for kind in ("PNG", "TIFF", "WEBP", "HEIF")]
    seeds += [saved(image, "JPEG", progressive=True, xmp=xmp_with(GPANO, DJI))]
    seeds += [saved(image.convert("P"), "PNG"), saved(image.convert("L"), "PPM")]
    return [*seeds, as_deep_png(ramp), as_pnm(ramp), as_tiff(np.float32(ramp[..., 0]))]


def own_image_parsers():
    attributes = [f' GPano:{name}="{value}"' for name, value in GPANO.items()]
    drone = [f' drone-dji:{name}="{value}"' for name, value in DJI.items()]
    return [*photos(), EXIF.tobytes(), "".join(attributes), "".join(drone)]


def blobs():
    """In the order of the fuzzer's tables."""
    match, identity = struct.pack("<2I", 0, 0), doubles(*np.eye(3).flat)
    rows = [
        (1, 4, struct.pack("<4f", 10, 20, 2, 0)),
        (1, 128, bytes(range(128))),
        (1, 2, match),
        (9, 2, identity),
        (1, 64, doubles(*PINHOLE)),
        (0, 0, doubles(47, 8, 400)),
        (0, 64, doubles(50, 32, 24)),
        (1, 1, doubles(*POSE[:4])),
        (1, 64, doubles(*POSE, *PINHOLE)),
        (2, 0, doubles(*POSE)),
        (1, 9, 2 * match),
        (1, 0, struct.pack("<2I", 1, 2)),
        (5, 0, b"ratio0.7"),
        (3, 0, doubles(0, 1, 0, 0, 0) + identity),
    ]
    return [bytes([table, *row[:2]]) + row[2] for table, row in enumerate(rows)]


def colmap_poses():
    camera = struct.pack("<QIiQQ", 1, 1, 1, 640, 480) + doubles(*PINHOLE)
    image = struct.pack("<QI", 1, 1) + doubles(*POSE) + struct.pack("<I", 1) + b"a.jpg\0" + bytes(8)
    text = "1 PINHOLE 640 480 500 500 320 240\n|1 1 0 0 0 1 2 3 1 a.jpg\n10 20 -1\n"
    return [camera + b"|" + image, text]


def colmap_flags():
    """Seven commands extract or match. `automatic_reconstructor` and the mappers follow."""
    database = "--database_path\nscene.db\n"
    project = "database_path=scene.db\nimage_path=photos\n[SiftExtraction]\nmax_num_features=100\n"
    return [
        f"\0{database}--image_path=photos\n--ImageReader.camera_params=50,32,24,0",
        f"\0|{project}",
        *(f"{chr(command)}{database}--SiftMatching.max_ratio=0.7" for command in range(1, 6)),
        f"\6{database}--match_list_path=list.txt\n--match_type=pairs",
        "\7--workspace_path=.\n--image_path=photos\n--quality=low\n--extraction=1",
        f"\10{database}--image_path=photos\n--output_path=sparse|[Mapper]\nmin_num_matches=15\n",
    ]


def command_line():
    lines = [
        "run photos scene.db --memory 8G --device=cpu --camera-params 50,32,24,0 --no-guided",
        "match scene.db --pairs sequential --reset ratio",
        "align scene.db sparse --restart",
        "localize scene.db a.jpg",
        "export scene.db out --format splat --max-image-size 800",
        "info scene.db a.jpg b.jpg --json",
        "help run",
    ]
    config = "|ratio = 0.7\nno-guided\ncamera-size = 64x48\nshard = 0/4\n"
    return [*(line.replace(" ", "\n") for line in lines), config]


def exchange_files():
    def array(file, path, rows, columns=0):
        return bytes([file, *path.encode(), ord("|"), rows, columns, *[16] * rows * (columns or 1)])

    hloc = b"".join(
        array(0, f"{name}/keypoints", 2, 2)
        + array(0, f"{name}/descriptors", 128, 2)
        + b"".join(array(0, f"{name}/{key}", 2) for key in ("scales", "oris", "image_size"))
        for name in ("a.jpg", "c/b.jpg")
    )
    hloc += b"".join(
        array(1, f"a.jpg/c-b.jpg/{key}", 2) for key in ("matches0", "matching_scores0")
    )
    size = {"width": "64", "height": "48", "intrinsicId": "2"}
    views = [size | {"viewId": "1", "path": "photos/a.jpg"}]
    intrinsics = [size | {"type": "pinhole", "focalLength": "28", "sensorWidth": "36"}]
    return [hloc, json.dumps({"views": views, "intrinsics": intrinsics})]


def ffmpeg_output():
    log = """  libavformat    59. 27.100 / 59. 27.100
  Stream #0:0[0x1]: Video: hevc, yuv420p(tv, bt709, progressive), 16x16
      spherical: equirectangular (0.000000/0.000000/0.000000)
[info]   Duration: 00:00:01.50, start: 0.000000
[info]   Stream #0:0: Video: wrapped_avframe, yuv420p(tv, bt709), 16x16
[h264 @ 0x1] [error] corrupt macroblock
"""
    times = "frame:0 pts:0 pts_time:0\nframe:1 pts:500000 pts_time:0.5\n"
    frames = "YUV4MPEG2 W16 H16 F1:1 Ip C420jpeg XCOLORRANGE=FULL\n" + 2 * ("FRAME\n" + 384 * "x")
    return [
        f"{log}|{times}|{frames}",
        f"{log.replace('bt709,', 'bt2020nc/bt2020/arib-std-b67,')}|{times}|{frames}",
        f"  Stream #0:1: Subtitle: mov_text\n||{SUBTITLES}",
    ]


def files_of_a_job(build):
    """Returns seeds for the fuzzers of video files and of folders' records, from a real job."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(2):
            picture(size=(32, 32)).rotate(90 * number).save(folder / f"{number}.jpg")
        clip = encode_clip(sorted(folder.glob("*.jpg")), folder / "clips/clip.mp4")
        clip.with_suffix(".srt").write_text(SUBTITLES)
        words = "extract", clip.parent, folder / "scene.db", "--frame-rate=2", "--device=cpu"
        subprocess.run([build / "tiepoint", *words, "--quiet"], check=True)
        frames = folder / "scene.frames"
        frame = (frames / "clip.mp4/frame_000000.jpg").read_bytes()
        names = "\3frame_000123.jpg", "\3day/GX020017.MP4", "\3DJI_20240131120000_0017_D.MP4"
        records = [file.read_bytes() for file in sorted(frames.rglob(".tiepoint-*"))]
        return {
            "video_files": ["\0" + SUBTITLES, b"\1" + clip.read_bytes(), b"\2" + frame, *names],
            "folder_records": [*records, "123 a\0", "0::/a/b\n1:cpu:/\n|200000 100000\n"],
        }


def text_formats():
    feature = "1 128\n10 20 2 0 " + " ".join(128 * ["7"])
    camera = {"image_prefix": "b", "camera_model_name": "PINHOLE", "camera_params": PINHOLE}
    camera |= {"cam_from_rig_rotation": POSE[:4], "cam_from_rig_translation": POSE[4:]}
    frame = {"file_path": "a.jpg", "transform_matrix": np.eye(4).tolist()}
    return {
        "colmap_text": [of_parity(feature, 0), of_parity("a.jpg b.jpg\n0 1\n2 3\n", 1)],
        "name_list": [of_parity("a\n'a b'\nc/a\n# b\n", 0), of_parity('a b\n"a b" c/a\n', 1)],
        "positions": ["name,x,y,z\na.jpg,1,2,3\nb/c,4,5,6\n", "a.jpg;1,5;2;3\n"],
        "rig_file": [
            json.dumps([{"cameras": [{"image_prefix": "a", "ref_sensor": True}, camera]}])
        ],
        "transforms_json": [json.dumps({"fl_x": 500, "w": 640, "h": 480, "frames": [frame]})],
    }


def write(build, corpus):
    makers = blobs, colmap_flags, colmap_poses, command_line, exchange_files, ffmpeg_output
    seeds = {make.__name__: make() for make in (*makers, own_image_parsers)}
    seeds |= {"photo": photos()} | files_of_a_job(build) | text_formats()
    fuzzers = {source.stem for source in Path(__file__).parent.glob("*.cc")}
    assert seeds.keys() == fuzzers, f"each fuzzer needs seeds: {seeds.keys() ^ fuzzers}"
    for fuzzer, inputs in seeds.items():
        (corpus / fuzzer).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            content = seed.encode() if isinstance(seed, str) else seed
            (corpus / fuzzer / f"seed-{number}").write_bytes(content)


if __name__ == "__main__":
    write(*map(Path, sys.argv[1:]))
