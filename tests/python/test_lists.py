"""Lists and dictionaries in the place of files, and the model as arrays."""

import numpy as np
import pycolmap
import pytest
from databases import content, sql

import tiepoint as tp


def test_an_image_list_works_as_a_file_does_and_is_stored(photos, db, fresh, tmp_path):
    (tmp_path / "list.txt").write_text("0000.jpg\n0001.jpg\n0003.jpg\n")
    tp.run(photos, db, device="cpu", image_list=["0000.JPG", photos / "0001.jpg", "0003.jpg"])
    assert content(db) == fresh("--image-list", tmp_path / "list.txt")
    assert sql(db, "SELECT * FROM tiepoint_listed_photos") == [(f"000{n}.jpg",) for n in (0, 1, 3)]
    with pytest.raises(tp.Error, match='image_list: no image is named "typo"'):
        tp.run(photos, db, image_list={"0000.jpg", "typo"})
    assert tp.run(photos, db)["images"] == tp.info(db)["listed_photos"] == 3
    assert tp.run(photos, db, reset=["image_list"])["images"] == 4
    assert tp.run(photos, db, image_list=tmp_path / "list.txt")["left_out"] == ["0002.jpg"]
    assert tp.run(photos, db, image_list=photos.iterdir())["left_out"] == []


def test_a_name_in_a_list_is_never_split_or_unquoted(photos, db):
    name = '# "a", b\n.jpg'
    (photos / "0000.jpg").rename(photos / name)
    tp.run(
        photos,
        db,
        image_list=[name, "0001.jpg", "0002.jpg"],
        pair_list=np.array([[name, "0001.jpg"]]),
    )
    with tp.Database(db) as database:
        assert [set(pair) for pair in database.verified_pairs()] == [{name, "0001.jpg"}]


def test_wrong_lists_are_refused(photos, db):
    for error, options in [
        (ValueError, {"image_list": []}),
        (TypeError, {"image_list": [1]}),
        (ValueError, {"pair_list": ["0000.jpg", "0001.jpg"]}),
        (TypeError, {"poses": {"0000.jpg": 1}}),
        (tp.OptionError, {"positions": {"0000.jpg": (1, 2, 3)}}),
    ]:
        with pytest.raises(error):
            tp.run(photos, db, **options)
    assert not db.exists()


def test_the_models_arrays_are_those_of_its_files(photos, db, tmp_path):
    tp.run(photos, db, model=tmp_path / "sparse")
    written = pycolmap.Reconstruction(tmp_path / "sparse/0")
    with tp.Database(db) as database:
        model = database.model()
        with pytest.raises(tp.Error, match="no piece 1"):
            database.model(1)
    for number, name in enumerate(model.names):
        image = written.find_image_with_name(name)
        assert model.rotations[number] == pytest.approx(image.cam_from_world().rotation.matrix())
        assert model.centres[number] == pytest.approx(image.projection_center())
        assert list(model.cameras[number].params) == list(image.camera.params)
    points = [written.points3D[id] for id in range(1, written.num_points3D() + 1)]
    assert np.array_equal(model.points, [point.xyz for point in points])
    assert np.array_equal(model.colours, [point.color for point in points])
    seen = model.observations
    assert np.array_equal(np.bincount(seen.track), [point.track.length() for point in points])
    last = written.find_image_with_name(model.names[seen.image[-1]]).points2D[int(seen.feature[-1])]
    assert last.point3D_id == seen.track[-1] + 1 and list(last.xy) == list(seen.xy[-1])
