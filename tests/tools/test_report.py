"""`tiepoint report`, and its page in a real browser."""

import json
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from databases import sql
from PIL import Image, ImageFilter
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>.jpg"
# This counts the pixels in the colour of the inliers.
INLIER_PIXELS = """canvas => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
  return pixels.filter((red, i) => i % 4 == 0 && pixels[i + 1] > red + 100).length;
}"""

# This gives the number of the 3D view's drawn pixels, their mean position, and their spread.
DRAWING = """async canvas => {
  await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
  const drawn = [];
  for (let i = 0; i < pixels.length / 4; ++i)
    if (pixels[4 * i + 3] > 0) drawn.push([i % canvas.width, Math.floor(i / canvas.width)]);
  const mean = value => drawn.reduce((sum, at) => sum + value(at), 0) / drawn.length;
  const [x, y] = [mean(at => at[0]), mean(at => at[1])];
  return {count: drawn.length, x, y, spread: mean(at => Math.hypot(at[0] - x, at[1] - y))};
}"""


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Debian's chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def report(tiepoint, db, tmp_path):
    def run(*words, out=tmp_path / "report.html", **options):
        done = tiepoint("report", db, out, "--json", *words, **options)
        return json.loads(done.stdout) | {"said": done.stderr}

    return run


@pytest.fixture
def view(browser, tmp_path):
    """Opens the report. The test fails on any message, dialog or request that the page makes."""
    page = browser.new_page()
    address = (tmp_path / "report.html").as_uri()
    trouble, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda request: requests.append(request.url))

    def show(width=1280):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(address)
        expect(page.locator("#headline")).not_to_be_empty()
        return page

    yield show
    page.close()
    assert not trouble
    assert {url for url in requests if not url.startswith("data:")} == {address}


def choose_cell(page, row, column, count):
    canvas = page.locator("#matrix canvas")
    cell = canvas.bounding_box()["width"] / count
    canvas.click(position={"x": (column + 0.5) * cell, "y": (row + 0.5) * cell})


def expect_inliers(page, wanted):
    page.wait_for_function(
        f"() => ({INLIER_PIXELS})(document.querySelector('#pair-view')) > 0 == {wanted}"
    )


def test_choosing_a_pair_shows_its_inliers_or_why_it_was_rejected(job, report, view, photos, db):
    Image.new("L", (320, 240), 128).save(photos / "blank.png")
    job()
    before = db.read_bytes()
    report()
    assert db.read_bytes() == before
    page = view()
    expect(page.locator("#headline")).to_contain_text("in one piece, with 4 of its 5 photos")
    expect(page.locator("#camera-table")).to_contain_text("from the matches")
    expect(page.locator("#stages")).to_contain_text("extract")

    choose_cell(page, 2, 1, 5)
    ((inliers,),) = sql(
        db, "SELECT rows FROM two_view_geometries WHERE pair_id = 2 * 2147483647 + 3"
    )
    expect(page.locator("#first")).to_have_value("0002.jpg")
    expect(page.locator("#pair-reason")).to_contain_text(f"{inliers:,} inliers")
    expect_inliers(page, 1)
    page.locator("#second").select_option(label="blank.png · too few features")
    expect(page.locator("#pair-reason")).to_contain_text("almost nothing to match")
    expect_inliers(page, 0)
    page.locator("#first").fill("0003.jpg")
    expect(page.locator("#pair-state")).to_have_text("verified")

    page.get_by_role("button", name="Features").click()
    expect(page.locator("#photo-table tbody tr").first).to_contain_text("blank.png")
    page.locator("#filter").fill("0001")
    page.locator("#photo-table tbody tr").click()
    expect(page.locator("#first")).to_have_value("0001.jpg")


@pytest.mark.parametrize("width", [1280, 360])
def test_names_stay_text_and_the_page_fits(job, report, view, photos, width):
    (photos / "<").mkdir()
    (photos / "0001.jpg").rename(photos / MARKUP)
    Image.new("L", (64, 48)).save(photos / "</script>{{script}}<b>.png")
    job()
    report()
    page = view(width)
    expect(page.locator("#photo-table")).to_contain_text(MARKUP)
    expect(page.locator("#weak")).to_contain_text("</script>{{script}}<b>.png")
    page.locator("#first").fill("0000.jpg")
    expect(page.locator("#second")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_without_the_photos_only_the_thumbnails_are_missing(job, report, view, photos, tmp_path):
    job()
    whole = report()
    moved = photos.rename(tmp_path / "moved")
    assert report("--images", moved) | {"said": ""} == whole | {"said": ""}
    shutil.copy(moved / "0000.jpg", moved / "0001.jpg")
    assert "0001.jpg: it has changed" in report("--images", moved)["said"]
    bare = report()
    assert "no thumbnails" in bare["said"] and bare["headline"] == whole["headline"]
    expect_inliers(view(), 1)


def test_the_page_has_the_tracks_and_each_photos_coverage(tiepoint, job, report, view, db):
    job("--tie-points=100")
    report()
    told = json.loads(tiepoint("info", db, "--json").stdout)
    page = view()
    expect(page.locator("#tracks")).to_contain_text(f"form {told['tracks']['count']} tracks")
    expect(page.locator("#track-lengths")).to_contain_text("3 to 4 photos")
    percent = int(100 * told["coverage"][0]["coverage"] + 0.5)
    expect(page.locator("#photo-table tbody tr").first).to_contain_text(f"{percent}%")


def test_the_verdict_is_that_of_the_model_that_align_gives(tiepoint, job, report, db, tmp_path):
    job()
    alone = json.loads(tiepoint("report", db, "--json", "--threads=1").stdout)
    assert not list(tmp_path.glob("*.html"))
    model = json.loads(tiepoint("align", db, tmp_path / "sparse", "--json").stdout)["model"]
    (piece,) = model["pieces"]
    assert (alone["outlook"], alone["colmap_starts"], alone["conflicts"]) == ("good", True, [])
    assert (alone["placed"], alone["pieces"], alone["points"]) == (4, [4], piece["points"])
    assert alone["mean_error_px"] == pytest.approx(piece["mean_error_px"])
    from_stored_model = report("--threads=2")
    assert "align" not in from_stored_model.pop("said") and from_stored_model == alone
    assert f"4 of 4 photos placed, {piece['points']} points" in tiepoint("report", db).stdout
    assert "--threads" in tiepoint("report", db, "--threads=-1", status=2).stderr


def test_run_ends_with_a_command_that_works(tiepoint, photos, tmp_path):
    done = tiepoint("run", "--device=cpu", "--", photos, "-it's $a.db", cwd=tmp_path)
    label, program, *words = shlex.split(done.stdout.splitlines()[-1])
    assert (label, program) == ("Next", "tiepoint")
    assert tiepoint(*words, cwd=tmp_path).stdout.startswith("Verdict")
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("count", [12, 24])
def test_a_walk_straight_ahead_will_not_start_colmap(program, job, report, photos, tmp_path, count):
    render = [program.with_name("tiepoint-render"), tmp_path / "walk", "--scene=forwards"]
    subprocess.run([*render, f"--images={count}", "--width=400"], check=True)
    shutil.rmtree(photos)
    (tmp_path / "walk/images").rename(photos)
    job()
    verdict = report()
    assert (verdict["placed"], verdict["colmap_starts"]) == (count, False)
    assert any("--Mapper.init_max_forward_motion 1" in advice for advice in verdict["advice"])


def test_conflicts_come_first_and_the_advice_resolves_them(
    tiepoint, job, report, view, db, tmp_path
):
    job()
    sql(db, "INSERT INTO tiepoint_disputed VALUES (2 * 2147483647 + 4)")
    verdict = report()
    (conflict,) = verdict["conflicts"]
    assert (conflict["first"], conflict["second"]) == ("0001.jpg", "0003.jpg")
    assert verdict["outlook"] == "doubtful" and "--exclude-pairs" in verdict["advice"][0]
    second_line = tiepoint("report", db).stdout.splitlines()[1]
    assert second_line.startswith("Conflicts 0001.jpg and 0003.jpg: disputed")
    page = view()
    expect(page.locator("#conflicts")).to_contain_text("0001.jpg and 0003.jpg")
    expect(page.locator("#pair-state")).to_have_text("disputed")
    expect_inliers(page, 1)
    (tmp_path / "false.txt").write_text("0001.jpg 0003.jpg\n")
    job("--exclude-pairs", tmp_path / "false.txt")
    assert report()["outlook"] == "good"


def test_a_rejected_pair_that_fits_the_model_is_no_conflict(tiepoint, job, report, db, tmp_path):
    (tmp_path / "true.txt").write_text("0001.jpg 0002.jpg\n")
    job("--exclude-pairs", tmp_path / "true.txt")
    # This turns the excluded pair into one that the view graph has rejected.
    sql(db, "UPDATE tiepoint_pairs SET outcome = 6 WHERE outcome = 8")
    sql(db, "DELETE FROM tiepoint_pair_lists")
    sql(db, "DELETE FROM tiepoint_options WHERE name = 'exclude-pairs'")
    told = json.loads(tiepoint("info", db, "0001.jpg", "0002.jpg", "--json").stdout)
    assert told["outcome"] == "contradicts_the_view_graph" and told["unguided_inliers"] > 30
    verdict = report()
    assert (verdict["outlook"], verdict["conflicts"]) == ("good", [])


def test_the_3d_view_orbits_zooms_and_pans(job, report, view):
    job()
    points = report()["points"]
    page = view()
    expect(page.locator("#model-note")).to_have_text(f"4 photos and {points:,} points.")
    canvas = page.locator("#model canvas")
    first = canvas.evaluate(DRAWING)
    assert first["count"] > points

    def after(action):
        canvas.press("Home")
        assert canvas.evaluate(DRAWING) == first
        action()
        return canvas.evaluate(DRAWING)

    def drag(button):
        canvas.hover(position={"x": 100, "y": 100})
        page.mouse.down(button=button)
        canvas.hover(position={"x": 120, "y": 100})
        page.mouse.up(button=button)

    def turn_wheel():
        canvas.hover()
        canvas.dispatch_event("wheel", {"deltaY": 200})

    assert after(lambda: drag("left")) == after(lambda: canvas.press("ArrowRight")) != first
    panned = after(lambda: canvas.press("Shift+ArrowRight"))
    assert panned == after(lambda: drag("right"))
    assert (panned["x"] - first["x"], panned["y"] - first["y"]) == pytest.approx((20, 0), abs=6)
    assert after(lambda: canvas.press("+"))["spread"] > 1.1 * first["spread"]
    assert after(turn_wheel)["spread"] < 0.8 * first["spread"]


def test_the_page_labels_the_matrix_and_gives_the_distortion(job, report, view):
    job("--camera-params=288,160,120,-0.02")
    report()
    page = view()
    for axis in ("rows", "columns"):
        expect(page.locator(f"#matrix-{axis} span")).to_have_text(["0000", "0001", "0002", "0003"])
    # The corner's distorted radius of 200 / 288 is that of the undistorted 0.7013.
    expect(page.locator("#camera-table")).to_contain_text("1.0% barrel k1 = -0.02")


def test_a_database_without_pairs_or_images(job, report, view, db):
    job(command="extract")
    assert "too early" in report()["headline"]
    expect(view().locator("#pair-reason")).to_contain_text("in no pair")
    sql(db, "DELETE FROM images")
    assert report()["outlook"] == "bad"
    expect(view().locator("#model")).to_be_hidden()


def test_only_an_earlier_report_is_replaced(job, report, photos, db, tmp_path):
    job()
    before = db.read_bytes()
    assert "--force" in report(out=photos / "0000.jpg", status=1)["error"]
    assert "database" in report("--force", out=db, status=1)["error"]
    assert "folder" in report(out=photos, status=1)["error"]
    assert db.read_bytes() == before and not list(tmp_path.rglob(".tiepoint*"))


def test_the_verdict_names_a_blurred_a_blank_and_a_foreign_photo(job, report, data, photos):
    shutil.rmtree(photos)
    shutil.copytree(data / "fountain-P11/images", photos)
    sharp = Image.open(photos / "0005.jpg")
    sharp.filter(ImageFilter.GaussianBlur(5)).save(photos / "a.jpg")
    Image.new("RGB", sharp.size, "grey").save(photos / "b.jpg")
    shutil.copy(min((data / "brighton-beach/images").iterdir()), photos / "c.jpg")
    (photos / "d.jpg").touch()
    job(status=3)
    expected = {"a.jpg": "blurred", "b.jpg": "blank", "c.jpg": "unrelated", "d.jpg": "unreadable"}
    verdict = report()
    assert {photo["name"]: photo["cause"] for photo in verdict["weak"]} == expected
    assert verdict["outlook"] == "good" and verdict["placed"] >= 11
    shutil.rmtree(photos)
    assert {photo["name"]: photo["cause"] for photo in report()["weak"]} == expected


def test_a_burst_with_a_guessed_focal_length_lacks_a_baseline(job, report, photos):
    view = np.asarray(Image.open(min(photos.iterdir())))
    for photo in list(photos.iterdir()):
        photo.unlink()
    for seed in range(5):
        noisy = np.random.default_rng(seed).normal(view, 3).clip(0, 255)
        Image.fromarray(noisy.astype(np.uint8)).save(photos / f"{seed}.jpg")
    job()
    verdict = report()
    assert "did not move" in verdict["headline"]
    assert [photo["cause"] for photo in verdict["weak"]] == ["no_baseline"] * 5
