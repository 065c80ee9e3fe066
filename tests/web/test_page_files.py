"""The page with photos and recordings, in Chromium."""

import base64
import io
import json
import re
from itertools import combinations

import cv2
import numpy as np
import pytest
from browsers import FRAMES, assert_status, download, drop, press
from films import film, packets
from PIL import Image
from pillow_heif import from_pillow
from playwright.sync_api import expect
from support import encode, eventually, free_port, mien, needs, placed, portrait, running_server, words

pytestmark = needs("chromium")

PHOTO = encode(portrait())
PAIR = placed(portrait(), x=160, onto=placed(portrait(), x=-160))
# The rectangles of the labels that were drawn last.
WATCH_LABELS = """
    const pen = CanvasRenderingContext2D.prototype, { clearRect, roundRect } = pen;
    pen.clearRect = function (...place) {
        if (this.canvas.id === "overlay") window.labels = [];
        clearRect.apply(this, place);
    };
    pen.roundRect = function (...place) { labels.push(place); roundRect.apply(this, place); };"""


def crowd(columns, rows):
    return encode(np.tile(cv2.resize(portrait()[30:190, 80:230], (75, 80)), (rows, columns, 1)))


def test_a_recording_ends_in_the_command_lines_report_and_totals(page, server, tmp_path):
    name = "=<b>&'.mov"
    data = film([PAIR] * 12 + FRAMES[:12], "mov", "libx265", fps=25, options={"x265-params": "log-level=none"})
    (tmp_path / name).write_bytes(data)
    run = mien("analyze", name, "--no-frames", "--format", "csv", "--save", "out", cwd=tmp_path)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.url)
    page.set_input_files("#file", tmp_path / name)
    assert_status(page, "Finished")
    report = page.frame_locator("#report-frame")
    expect(report.locator("h1")).to_have_text(name)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert report.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
    assert json.loads(download(page, "JSON")) == json.loads(next(tmp_path.glob("out/*.json")).read_text())
    assert download(page, "CSV") == run.stdout
    assert words(download(page, "HTML")) == words(next(tmp_path.glob("out/*.html")).read_text())


def test_each_of_several_files_gets_its_result_or_its_cause(page, server):
    whole = film(FRAMES, muxer={"movflags": "frag_keyframe+empty_moov"}, gop_size=4)
    bad = {
        "sound.mp4": (film([], sound="aac", sound_s=1), "only sound"),
        "no index.mp4": (film(FRAMES[:3])[:3000], "cut short"),
        "<b>.jpg": (PHOTO[:3000], "cut short"),
        "paper.mp4": (b"%PDF-1.7", "a PDF, not a photo or a video"),
        "empty.jpg": (b"", "empty"),
    }
    good = {"bare.264": b"".join(packets(FRAMES[:5], "h264")), "half.mp4": whole[: len(whole) // 2], "a.jpg": PHOTO}
    page.goto(server.url)
    drop(page, {name: data for name, (data, _) in bad.items()} | good)
    assert_status(page, "Picture")
    for name, (_, cause) in bad.items():
        expect(page.get_by_role("alert")).to_contain_text(re.compile(f"{name}: [^\n]*{cause}"))
    for name, text in ("bare.264", "Person 1"), ("half.mp4", "may not be whole. The video is cut short"):
        press(page, name)
        expect(page.frame_locator("#report-frame").locator("body")).to_contain_text(text)
    drop(page.frames[1], {"onto the report.jpg": PHOTO})
    assert_status(page, "Picture")


def test_a_slow_upload_shows_its_progress_and_can_be_cancelled(page, server):
    page.goto(server.url)
    assert_status(page, "Ready")
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 250_000}
    network.send("Network.emulateNetworkConditions", slow)
    drop(page, {"long.mp4": film(FRAMES) + bytes(5_000_000), "photo.jpg": PHOTO + bytes(500_000)})
    expect(page.locator("#progress")).to_contain_text(re.compile(r"long.mp4\s+Uploading · [1-9]"))
    press(page, "Cancel")
    expect(page.locator("#progress")).to_contain_text(re.compile(r"photo.jpg\s+Uploading · [1-9]"))
    assert_status(page, "Picture")
    expect(page.locator("#shelf button")).to_have_text(["long.mp4cancelled", "photo.jpgdone"])
    eventually(lambda: server.metric("mien_spooled_bytes") == 0)


def heic(image):
    from_pillow(image).save(buffer := io.BytesIO(), quality=90)
    return buffer.getvalue()


def test_any_photo_is_shown_clean_and_upright(page, server):
    upright, turned = Image.fromarray(portrait()), Image.Exif()
    turned[0x0112] = 6
    sideways = encode(upright.rotate(90, expand=True), "WEBP", exif=turned)
    page.goto(server.url)
    for name, data in ("a.webp", sideways), ("b.tiff", encode(upright, "TIFF")), ("c.heic", heic(upright)):
        drop(page, {name: data})
        expect(page.locator("#shelf button").last).to_have_text(f"{name}done")
        expect(page.locator("#cards li")).to_have_count(1)
        jpeg = base64.b64decode(page.locator("#still").get_attribute("src").partition(",")[2])
        face = np.s_[70:170, 110:200]
        assert np.abs(np.asarray(Image.open(io.BytesIO(jpeg)), int) - portrait())[face].mean() < 5


@pytest.mark.parametrize(("columns", "rows", "width"), [(3, 3, 360), (10, 10, 1280)])
def test_every_face_of_a_crowd_has_a_label_of_its_own_and_can_be_picked(page, server, columns, rows, width):
    page.add_init_script(WATCH_LABELS)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(server.url)
    drop(page, {"crowd.jpg": crowd(columns, rows)})
    expect(page.locator("#count")).to_have_text(f"{columns * rows} in view")
    labels = page.evaluate("labels")
    assert len(labels) == columns * rows
    for (x, y, across, down, _), (x2, y2, across2, down2, _) in combinations(labels, 2):
        assert x >= x2 + across2 or x2 >= x + across or y >= y2 + down2 or y2 >= y + down
    stage = page.locator("#overlay").bounding_box()
    page.mouse.click(stage["x"] + stage["width"] / 2 + 12, stage["y"] + stage["height"] / 2 + 12)
    picked = page.locator("#cards li", has=page.get_by_role("button", pressed=True))
    expect(picked).to_be_in_viewport()
    expect(picked).to_contain_text("Gender")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_servers_limits_are_told_and_what_is_off_is_left_out(page, analyzer):
    limits = {"MIEN_MAX_FACES": "4", "MIEN_MAX_VIDEO_BYTES": "1000000", "MIEN_DISABLE": "gender,age,expression"}
    with running_server("--workers", 1, **limits) as server:
        page.goto(server.url)
        drop(page, {"big.mp4": film(FRAMES[:2]) + bytes(2_000_000), "nine.jpg": crowd(3, 3)})
        expect(page.locator("#count")).to_have_text("the largest 4; there are more")
        expect(page.get_by_role("alert")).to_contain_text("a recording of 1 MB at most")
        drop(page, {"call.mp4": film(FRAMES[:5])})
        assert_status(page, "Finished")
        assert not re.search("(?i)male|aged|expression", words(download(page, "HTML")))


def test_a_recording_stops_with_cancel_and_starts_again_after_a_crash(page, analyzer):
    long, port = film(FRAMES[:1] * 20, "h264") * 60, free_port()
    with running_server("--workers", 1, port=port) as server:
        page.goto(server.url)
        drop(page, {"endless.264": long * 10})
        expect(page.locator("#found img")).to_have_count(1)
        press(page, "Cancel")
        assert_status(page, "Cancelled")
        eventually(lambda: server.metric("mien_streams") == 0)
        drop(page, {"long.264": long})
        expect(page.locator("#found img")).to_have_count(1)
        for process in server.process, *server.workers:
            process.kill()
    assert_status(page, "Reconnecting")
    with running_server("--workers", 1, port=port):
        assert_status(page, "Finished")
    assert [person["present_s"] for person in json.loads(download(page, "JSON"))["people"]] == [119.9]
