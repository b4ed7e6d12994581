"""`tiepoint report`, and its page in a real browser."""

import json
import shutil

import pytest
from databases import sql
from PIL import Image, ImageFilter
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>.jpg"
GREEN = """canvas => {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const pixels = copy.getImageData(0, 0, canvas.width, canvas.height).data;
  return pixels.filter((red, i) => i % 4 == 0 && pixels[i + 1] > red + 100).length;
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


def expect_green(page, wanted):
    page.wait_for_function(f"() => ({GREEN})(document.querySelector('#pair-view')) > 0 == {wanted}")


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
    expect_green(page, 1)
    page.locator("#second").select_option(label="blank.png · too few features")
    expect(page.locator("#pair-reason")).to_contain_text("almost nothing to match")
    expect_green(page, 0)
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
    assert report("--images", moved) == whole
    shutil.copy(moved / "0000.jpg", moved / "0001.jpg")
    assert "0001.jpg: it has changed" in report("--images", moved)["said"]
    bare = report()
    assert "no thumbnails" in bare["said"] and bare["headline"] == whole["headline"]
    expect_green(view(), 1)


def test_the_page_has_the_tracks_and_each_photos_coverage(tiepoint, job, report, view, db):
    job("--tie-points=100")
    report()
    told = json.loads(tiepoint("info", db, "--json").stdout)
    page = view()
    expect(page.locator("#tracks")).to_contain_text(f"gets {told['tracks']['count']} tracks")
    expect(page.locator("#track-lengths")).to_contain_text("3 to 4 photos")
    percent = int(100 * told["coverage"][0]["coverage"] + 0.5)
    expect(page.locator("#photo-table tbody tr").first).to_contain_text(f"{percent}%")


def test_a_database_without_pairs_or_images(job, report, view, db):
    job(command="extract")
    assert "too early" in report()["headline"]
    expect(view().locator("#pair-reason")).to_contain_text("in no pair")
    sql(db, "DELETE FROM images")
    assert report()["outlook"] == "bad"
    view()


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
    assert {photo["name"]: photo["cause"] for photo in report()["weak"]} == expected
    shutil.rmtree(photos)
    assert {photo["name"]: photo["cause"] for photo in report()["weak"]} == expected
