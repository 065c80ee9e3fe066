"""The page in Firefox, which reads a camera in another way, and turns pictures by other rules."""

import base64
import json

import numpy as np
import pytest
from browsers import FRAMES, SHADES, drop, firefox, play_clip
from films import film
from PIL import Image
from support import encode, eventually, needs, portrait

pytestmark = needs("firefox-esr")

PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
    "browser.download.folderList": 2,
}
# As a phone stores what it films upright.
TURNED = film([np.rot90(frame) for frame in FRAMES], matrix=[0, 65536, 0, -65536, 0, 0, 0, 0, 1 << 30])


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def window(tmp_path_factory, downloads):
    with firefox(tmp_path_factory.mktemp("profile"), PREFERENCES | {"browser.download.dir": str(downloads)}) as window:
        yield window


@pytest.fixture
def tab(window, server):
    window.goto(server.url)
    window.wait_for("#status", "Ready")
    return window


def summary_of(tab, downloads):
    tab.wait_for("#status", "Finished")
    eventually(lambda: "Meeting report" in tab.evaluate("() => frames[0].document.body?.textContent ?? ''"))
    tab.click("[data-format=json]")
    eventually(lambda: any(path.stat().st_size for path in downloads.glob("*.json")))
    (path,) = downloads.glob("*.json")
    summary = json.loads(path.read_text())
    path.unlink()
    return summary


def test_a_camera_is_shown_and_ends_in_a_report(tab, downloads):
    play_clip(tab)
    tab.click("#camera")
    tab.wait_for("#rows", "2 s present")
    for canvas in ".crop", ".synthesis":
        eventually(lambda c=canvas: tab.evaluate(f"name => ({SHADES})(document.querySelector(name))", c) > 50)
    tab.click("#stop")
    (person,) = summary_of(tab, downloads)["people"]
    assert person["present_s"] >= 1.5
    assert tab.evaluate("() => frames[0].document.images[0].naturalWidth") == 128


def test_a_camera_goes_on_behind_another_tab(tab):
    count_frames = """() => {
        const send = WebSocket.prototype.send;
        window.sent = new Set();
        WebSocket.prototype.send = function (data) {
            if (document.hidden && data.size) data.bytes().then((bytes) => sent.add(bytes.join()));
            send.call(this, data);
        };
    }"""
    tab.evaluate(count_frames)
    tab.click("#camera")  # Firefox's own fake camera, whose colour changes, since a hidden canvas gives no frames
    tab.wait_for("#status", "Live")
    tab.open_tab()
    eventually(lambda: tab.evaluate("() => sent.size") > 20)
    assert tab.text("#status") == "Live"


def test_the_frames_of_a_turned_camera_are_sent_upright(tab, server):
    tab.goto(f"{server.url}/docs")  # the page's own policy lets no file be played
    script = """async text => {
        const [{ Client }, { feed }] = await Promise.all([import("/static/mien.js"), import("/static/feed.js")]);
        const src = `data:video/mp4;base64,${text}`, stream = new Client().stream(), done = new AbortController();
        const video = Object.assign(document.createElement("video"), { src, loop: true });
        await document.body.appendChild(video).play();
        feed(video, stream, done.signal);
        const { detail } = await new Promise((resolve) => stream.addEventListener("result", resolve));
        return done.abort(), stream.close(), detail;
    }"""
    result = tab.evaluate(script, base64.b64encode(TURNED).decode())
    assert result["image"] == {"width": 640, "height": 480}
    assert abs(result["faces"][0]["pose"]["roll"]) < 15


def test_a_turned_recording_behind_another_tab_has_the_servers_totals(tab, server, downloads):
    tab.open_tab()
    drop(tab, {"phone.mp4": TURNED})
    expected = json.loads(server.http.post("/v1/video", content=TURNED).text.splitlines()[-1])
    assert [person["present_s"] for person in expected["people"]] == [1.9]
    assert summary_of(tab, downloads) == expected


def test_a_turned_photo_is_upright(tab):
    turned = Image.Exif()
    turned[0x0112] = 6
    drop(tab, {"photo.webp": encode(np.rot90(portrait()), "WEBP", exif=turned)})
    tab.wait_for("#count", "1 in view")
    assert tab.evaluate("() => [still.naturalWidth, still.naturalHeight]") == [320, 288]
