"""Looks into a database as another program would."""

import hashlib
import os
import sqlite3
from contextlib import closing

import numpy as np

PAIR_BASE = 2**31 - 1
IMAGE_TABLES = ("keypoints", "descriptors", "tiepoint_images", "tiepoint_laplacians", "pose_priors")
PAIR_TABLES = ("matches", "two_view_geometries", "tiepoint_pairs")


def sql(database, statement, *values):
    with closing(sqlite3.connect(database)) as db, db:
        db.text_factory = os.fsdecode
        return db.execute(statement, values).fetchall()


def ids(database):
    return dict(sql(database, "SELECT name, image_id FROM images"))


def keypoints(database, name):
    query = "SELECT cols, data FROM keypoints WHERE image_id = ?"
    ((columns, data),) = sql(database, query, ids(database)[name])
    return np.frombuffer(data or b"", np.float32).reshape(-1, columns)


def verified(database):
    """The pairs of names that a mapper gets."""
    names = {image: name for name, image in ids(database).items()}
    rows = sql(database, "SELECT pair_id FROM two_view_geometries WHERE rows > 0")
    return {tuple(sorted(names[image] for image in divmod(pair, PAIR_BASE))) for (pair,) in rows}


def mapped(database):
    """The names of the images that are in any of those."""
    return {name for pair in verified(database) for name in pair}


def published(database):
    """The inliers of each pair that has any, by the pair's id."""
    rows = sql(database, "SELECT pair_id, data FROM two_view_geometries WHERE rows > 0")
    return {pair: np.frombuffer(data, np.uint32).reshape(-1, 2).tolist() for pair, data in rows}


def components(database):
    """The sets of (name, x, y) that a mapper gets by joining the published inliers."""
    names = {image: name for name, image in ids(database).items()}
    points = {image: keypoints(database, name)[:, :2].tolist() for image, name in names.items()}
    sets = {}
    for pair, inliers in published(database).items():
        images = divmod(pair, PAIR_BASE)
        for inlier in inliers:
            ends = [(names[i], *points[i][f]) for i, f in zip(images, inlier, strict=True)]
            joined = frozenset(ends).union(*(sets.get(end, ()) for end in ends))
            sets |= dict.fromkeys(joined, joined)
    return set(sets.values())


def digest(*parts):
    return hashlib.sha1(repr(parts).encode()).hexdigest()[:12]


def rigs(database):
    """By name, each image of a rig of several cameras with its frame, and its pose in the rig."""
    rows = sql(
        database,
        """SELECT name, frame_id, ref_sensor_id = camera_id, sensor_from_rig
           FROM images JOIN frame_data ON data_id = image_id JOIN frames USING (frame_id)
             JOIN rigs USING (rig_id)
             LEFT JOIN rig_sensors s ON s.rig_id = rigs.rig_id AND s.sensor_id = camera_id
           WHERE rigs.rig_id IN (SELECT rig_id FROM rig_sensors) ORDER BY name""",
    )
    return {
        name: {
            "frame": [other[0] for other in rows if other[1] == frame],
            "is_reference": bool(is_reference),
            "pose": np.frombuffer(pose).tolist() if pose else None,
        }
        for name, frame, is_reference, pose in rows
    }


def content(database):
    """All that a mapper sees, by image name, so that ids do not matter."""
    check_sound(database)
    names = {image: name for name, image in ids(database).items()}
    found, in_rigs = {}, rigs(database)
    for name, camera, *rest in sql(
        database,
        """SELECT name, camera_id, model, params, prior_focal_length, prior_tx, k.data, d.data
           FROM images JOIN cameras USING (camera_id) JOIN keypoints k USING (image_id)
             JOIN descriptors d USING (image_id)""",
    ):
        sharing = sql(database, "SELECT name FROM images WHERE camera_id = ? ORDER BY name", camera)
        found[name] = digest(sharing, rest[:4], in_rigs.get(name)), digest(rest[4:])
    for pair, raw, inliers, config, matrix in sql(
        database,
        """SELECT pair_id, m.data, g.data, config, F
           FROM matches m LEFT JOIN two_view_geometries g USING (pair_id)""",
    ):
        first, second = (names[image] for image in divmod(pair, PAIR_BASE))
        order = 1 if first < second else -1
        raw, inliers = (
            np.frombuffer(data or b"", np.uint32).reshape(-1, 2)[:, ::order].tobytes()
            for data in (raw, inliers)
        )
        matrix = np.frombuffer(matrix or b"").reshape(-1, 3)
        matrix = (matrix if order == 1 else matrix.T).tobytes()
        found[(first, second)[::order]] = digest(raw), digest(inliers, config, matrix)
    return found


def check_sound(database):
    """It is whole, and no row lacks what it refers to or what must come with it."""
    assert sql(database, "PRAGMA integrity_check") == [("ok",)]
    if not sql(database, "SELECT 1 FROM sqlite_master"):
        return
    assert sql(database, "PRAGMA foreign_key_check") == []
    images = set(ids(database).values())

    def column(name, table):
        return {value for (value,) in sql(database, f"SELECT {name} FROM {table}")}

    for table in IMAGE_TABLES:
        assert column("image_id", table) <= images, table
    if sql(database, "SELECT 1 FROM sqlite_master WHERE name = 'tiepoint_verified'"):
        assert column("image_id", "tiepoint_photos") <= images
        kept_apart = column("pair_id", "tiepoint_verified")
        assert column("pair_id", "tiepoint_guided") <= kept_apart
        assert kept_apart <= column("pair_id", "matches")
        own = "two_view_geometries JOIN tiepoint_pairs USING (pair_id) WHERE verify_recipe_id"
        assert column("pair_id", f"{own} AND rows > 0") <= kept_apart
    for table in PAIR_TABLES:
        assert all(set(divmod(pair, PAIR_BASE)) <= images for pair in column("pair_id", table))
    assert column("image_id", "keypoints") == column("image_id", "descriptors") == images
    assert column("data_id", "frame_data") == images
    assert column("frame_id", "frames") == column("frame_id", "frame_data")
    sensors = "SELECT ref_sensor_id AS sensor_id, rig_id FROM rigs"
    sensors += " UNION ALL SELECT sensor_id, rig_id FROM rig_sensors"
    cameras = sorted(column("camera_id", "cameras"))
    assert sorted(sensor for sensor, _ in sql(database, sensors)) == cameras
    in_frames = sql(
        database, "SELECT sensor_id, rig_id FROM frame_data JOIN frames USING (frame_id)"
    )
    assert set(in_frames) <= set(sql(database, sensors))
    assert column("pair_id", "two_view_geometries") <= column("pair_id", "matches")
