"""`--exclude-pairs` and `--keep-pairs`."""

import shutil

import numpy as np
import pytest
from databases import PAIR_BASE, content, sql, verified
from PIL import Image

import tiepoint as tp

PAIR = ("0000.jpg", "0001.jpg")
PAIR_ID = PAIR_BASE + 2
OTHER = ("0001.jpg", "0002.jpg")


@pytest.fixture
def listing(tmp_path):
    """Writes a file of pairs, and returns its path."""

    def write(*pairs, name="pairs.txt"):
        (tmp_path / name).write_text("".join(f"{first} {second}\n" for first, second in pairs))
        return tmp_path / name

    return write


def outcome(database, pair=PAIR):
    return tp.info(database, *pair)["outcome"]


@pytest.mark.parametrize("words", [(), ("--no-view-graph", "--tie-points=0")])
def test_an_excluded_pair_stays_out_until_reset(job, fresh, tiepoint, db, listing, words):
    job(*words)
    before, pairs = content(db), verified(db)
    summary = job("--exclude-pairs", listing(PAIR[::-1]), command="match")
    assert summary["work"] == (0, 0, 0) and summary["pairs_rejected"] == {"excluded": 1}
    assert verified(db) == pairs - {PAIR}
    assert "Outcome   excluded" in tiepoint("info", db, *PAIR).stdout
    assert "1 pair to exclude, and 0 to keep" in tiepoint("info", db).stdout
    expected = fresh(*words, "--exclude-pairs", listing(PAIR))
    for command in "run", "extract", "verify":
        job(command=command)
        assert content(db) == expected, command
    assert not any(job()["done"].values())
    assert job("--reset=exclude-pairs")["work"] == (0, 0, 0) and content(db) == before


def test_an_edited_file_must_be_applied_and_redoes_no_pair(job, tiepoint, db, listing, tmp_path):
    job("--exclude-pairs", listing(PAIR))
    listing(OTHER)
    for words in ("align", db, tmp_path / "out"), ("export", db, tmp_path / "o", "--format=hloc"):
        assert "pairs.txt has changed" in tiepoint(*words, status=1).stderr
    assert job(command="match")["work"] == (0, 0, 0)
    assert (outcome(db), outcome(db, OTHER)) == ("verified", "excluded")
    assert tp.align(db, tmp_path / "out")["pairs_verified"] == 5
    listing().write_text("# None for now.\n")
    assert job()["pairs_verified"] == 6


def test_another_programs_pair_is_excluded_without_loss(job, tiepoint, db, listing, tmp_path):
    job()
    tiepoint("export", db, tmp_path / "colmap.db", "--format=colmap")
    db.unlink()
    shutil.copy(tmp_path / "colmap.db", db)
    rows = sql(db, "SELECT * FROM two_view_geometries")
    summary = job("--exclude-pairs", listing(PAIR), "--tie-points=0", command="match")
    assert PAIR not in verified(db) and outcome(db) == "excluded"
    assert "do not fit" not in summary["said"]
    job("--reset=exclude-pairs", command="match")
    assert sql(db, "SELECT * FROM two_view_geometries") == rows


def test_an_excluded_pair_that_is_written_again_reaches_no_reader(
    job, tiepoint, db, listing, tmp_path
):
    job()
    (row,) = sql(db, "SELECT rows, data FROM two_view_geometries WHERE pair_id = ?", PAIR_ID)
    job("--exclude-pairs", listing(PAIR))
    update = "UPDATE two_view_geometries SET rows = ?, data = ?, config = 3 WHERE pair_id = ?"
    sql(db, update, *row, PAIR_ID)
    with tp.Database(db) as opened:
        assert len(opened.geometry_of(*PAIR).inliers) == 0
    refused = tiepoint("export", db, tmp_path / "out.db", "--format=colmap", status=1)
    assert "1 excluded pair(s) are still published" in refused.stderr
    job()
    assert PAIR not in verified(db)


def test_a_kept_pair_joins_the_plan(job, fresh, db, listing):
    rule = "--pairs=sequential", "--overlap=1", "--no-loop-closure"
    far = "0000.jpg", "0002.jpg"
    job(*rule)
    assert outcome(db, far) == "not_paired"
    assert job("--keep-pairs", listing(far))["done"]["pairs_matched"] == 1
    job("--prune", "--recalibrate")
    assert far in verified(db) and tp.info(db, *far)["kept"] and not tp.info(db, *PAIR)["kept"]
    assert content(db) == fresh(*rule, "--keep-pairs", listing(far))


def test_a_kept_pair_without_geometry_gets_a_warning(job, photos, db, listing):
    noise = np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8)
    Image.fromarray(noise).save(photos / "noise.png")
    said = job("--keep-pairs", listing(PAIR, ("noise.png", "0000.jpg")))["said"]
    assert "1 pair(s) of --keep-pairs have no verified geometry" in said
    assert "0000.jpg and noise.png" in said and ("0000.jpg", "noise.png") not in verified(db)


def test_a_wrong_list_is_an_error_that_costs_nothing(job, db, listing, tmp_path):
    assert "absent.txt" in job("--exclude-pairs", tmp_path / "absent.txt", status=1)["error"]
    error = job("--exclude-pairs", listing(PAIR, ("0001.jpg", "typo.jpg")), status=1)["error"]
    assert "pairs.txt" in error and "2" in error and '"typo.jpg"' in error
    listing(PAIR)
    assert job()["done"]["images_extracted"] == 0
    before = content(db)
    error = job("--keep-pairs", listing(PAIR[::-1], name="kept.txt"), status=1)["error"]
    assert "0000.jpg and 0001.jpg is both excluded by" in error and "kept.txt" in error
    assert job("--reset=keep-pairs")["work"] == (0, 0, 0) and content(db) == before


def test_the_copy_serves_for_a_renamed_photo_and_a_missing_file(job, photos, db, listing):
    file = listing(PAIR)
    job("--exclude-pairs", file)
    (photos / "0001.jpg").rename(photos / "new.jpg")
    assert "the list is unchanged" in job()["said"]
    assert outcome(db, ("0000.jpg", "new.jpg")) == "excluded"
    listing(PAIR, ("0002.jpg", "0003.jpg"))
    assert '"0001.jpg"' in job(status=1)["error"]
    file.unlink()
    assert "pairs.txt is gone" in job()["said"]
    assert outcome(db, ("0000.jpg", "new.jpg")) == "excluded"
    (photos / "new.jpg").unlink()
    job("--prune")
    assert sql(db, "SELECT * FROM tiepoint_pair_lists") == []


def test_a_list_from_a_pipe_is_read_once(job, db):
    job("--exclude-pairs=/dev/stdin", input=" ".join(PAIR))
    job(input="")
    assert outcome(db) == "excluded"


def test_a_configuration_names_files_beside_it(job, db, listing, tmp_path):
    listing(PAIR)
    listing(OTHER, name="kept.txt")
    (tmp_path / "job.ini").write_text("exclude-pairs = pairs.txt\nkeep-pairs = kept.txt\n")
    job("--config", tmp_path / "job.ini")
    assert outcome(db) == "excluded" and tp.info(db, *OTHER)["kept"]


def test_lists_from_memory_are_stored(photos, db):
    tp.run(photos, db, exclude_pairs=[PAIR], keep_pairs=np.array([OTHER]))
    away = (photos / "0000.jpg").rename(photos.parent / "away.jpg")
    tp.run(photos, db)
    away.rename(photos / "0000.jpg")
    tp.run(photos, db)
    told = tp.info(db)
    assert outcome(db) == "excluded" and told["listed_to_exclude"] == told["listed_to_keep"] == 1
    with pytest.raises(tp.Error, match=r'keep_pairs: no image is named "typo\.jpg"'):
        tp.match(db, keep_pairs=[("0000.jpg", "typo.jpg")])
    assert tp.info(db, *OTHER)["kept"]
    tp.match(db, exclude_pairs=[], reset=["keep_pairs"])
    assert PAIR in verified(db) and not tp.info(db, *OTHER)["kept"]


def test_shards_equal_one_process(job, fresh, db, listing, tmp_path):
    lists = "--exclude-pairs", listing(PAIR), "--keep-pairs", listing(OTHER, name="kept.txt")
    lists += ("--camera-params=288,160,120,0",)
    job(command="extract")
    assert job(*lists, command="merge")["pairs_pending"] == 6
    shards = [tmp_path / f"{index}.db" for index in range(2)]
    for index, shard in enumerate(shards):
        job(f"--shard={index}/2", "--output", shard, command="match")
    job(*shards, command="merge")
    assert outcome(db) == "excluded" and content(db) == fresh(*lists)


def test_a_disputed_pair_is_published_and_shown(job, tiepoint, db):
    job()
    sql(db, "INSERT INTO tiepoint_disputed VALUES (?)", PAIR_ID)
    assert tp.info(db)["pairs_disputed"] == 1 and tp.info(db, *PAIR)["disputed"]
    assert "Disputed  1 verified pair" in tiepoint("info", db).stdout
    assert "verified, but disputed" in tiepoint("info", db, *PAIR).stdout
    assert job()["pairs_disputed"] == 0 and PAIR in verified(db)
