"""The page with a camera or a shared window, in Chromium."""

import json
import re
import signal

import pytest
from browsers import SHADES, assert_status, download, drop, play_clip, press
from playwright.sync_api import expect
from support import encode, eventually, free_port, needs, portrait, running_server, words

pytestmark = needs("chromium")


def assert_live(page):
    assert_status(page, "Live")
    expect(page.locator("#cards h3")).to_contain_text("Person 1")


def seconds_present(page):
    return int(re.search(r"(\d+) s present", page.locator("#rows li", has_text="s present").inner_text())[1])


def stop(page):
    """The summary of the report that it ends in."""
    press(page, "Stop")
    assert_status(page, "Finished")
    return json.loads(download(page, "JSON"))


def use_key(page, key):
    page.get_by_label("API key").fill(key)
    press(page, "Use key")


def test_the_camera_shows_a_face_its_synthesis_and_its_timeline_by_keyboard_alone(page, server):
    page.goto(server.url)
    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    assert_live(page)
    expect(page.locator("#rate")).to_have_text(re.compile(r"\d+ fps"))
    expect(page.locator("#lag")).to_have_text(re.compile(r"\d+ ms"))
    expect(page.locator("#rows li")).to_contain_text("s present")
    for canvas, shades in ("#overlay", 5), (".crop", 50), (".synthesis", 50), ("#rows canvas", 1):
        eventually(lambda canvas=canvas, shades=shades: page.locator(canvas).evaluate(SHADES) > shades)
    expect(page.locator("#cards dl")).to_contain_text(re.compile(r"Gaze: yaw, pitch.*°.*mouthSmile"))
    *others, gaze = page.get_by_role("checkbox").all()
    for layer in others:
        layer.press("Space")
    assert page.locator("#overlay").evaluate(SHADES) > 1
    gaze.press("Space")
    assert page.locator("#overlay").evaluate(SHADES) == 1
    page.get_by_role("button", name="Stop").press("Enter")
    eventually(lambda: server.metric("mien_streams") == 0)
    expect(page.locator("#cards li")).to_have_count(0)
    report = page.frame_locator("#report-frame")
    expect(report.locator("article .who")).to_contain_text(re.compile(r"Person 1\s+\d\d:\d\d:\d\d"))
    assert report.locator("article img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 128


def test_a_refused_camera_is_explained(page, server):
    page.context.clear_permissions()
    page.goto(server.url)
    press(page, "Camera")
    expect(page.get_by_role("alert")).to_contain_text("The camera was refused")


def test_the_camera_outlives_a_cancelled_share_and_its_report_outlives_a_photo(page, server):
    page.goto(server.url)
    page.evaluate("() => { navigator.mediaDevices.getDisplayMedia = () => Promise.reject(new Error()) }")
    press(page, "Camera")
    assert_live(page)
    press(page, "Share screen")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was shared")
    eventually(lambda: seconds_present(page) >= 2)
    drop(page, {"photo.jpg": encode(portrait())})
    assert_status(page, "Picture")
    page.locator("#shelf").get_by_text("Camera").click()
    assert json.loads(download(page, "JSON"))["people"][0]["present_s"] >= 1.5


def test_a_mirror_swaps_left_and_right_in_words_too(page, server):
    def turned(socket):
        """The face is always turned to the frame's right."""

        def turn(text):
            message = json.loads(text)
            for face in message.get("faces", []):
                face["pose"] |= {"label": "up-right", "yaw": 30, "pitch": 20, "roll": 10}
            socket.send(json.dumps(message))

        socket.connect_to_server().on_message(turn)

    page.route_web_socket(re.compile("/v1/stream"), turned)
    page.goto(server.url)
    play_clip(page)
    for source, pose in ("Camera", "up-left.*-30°, 20°, -10°"), ("Share screen", r"up-right.*[^-]30°, 20°, 10°"):
        press(page, source)
        expect(page.locator("#cards dl")).to_contain_text(re.compile(pose))


def test_somebody_who_left_long_ago_keeps_their_row(page, server):
    page.goto(server.url)
    script = """async () => {
        const { Timeline } = await import("/static/timeline.js");
        const timeline = new Timeline(document.getElementById("rows"));
        const see = (time, tracks, events = []) => {
            timeline.add({ time, events, faces: tracks.map((track) => ({ track })) });
            timeline.draw();
        };
        see(0, [1, 2]), see(60, [3]), see(61, [2], [{ type: "merge", track: 2, was: 3 }]);
    }"""
    page.evaluate(script)
    expect(page.locator("#rows b")).to_have_text(["Person 1", "Person 2"])


def test_a_window_that_stays_still_stays_live_and_counts(page, analyzer):
    with running_server("--workers", 1, MIEN_IDLE_SECONDS="2") as server:
        page.goto(server.url)
        play_clip(page)
        press(page, "Share screen")
        assert_live(page)
        page.evaluate("""() => {
            clip.playing = false;
            const [status, seen] = [document.getElementById("status"), (window.seen = [])];
            new MutationObserver(() => seen.push(status.textContent)).observe(status, { childList: true });
        }""")
        before = seconds_present(page)
        eventually(lambda: seconds_present(page) >= before + 4)
        assert page.evaluate("seen") == []
        page.evaluate("clip.empty = true")
        expect(page.locator("#count")).to_have_text("none in view")
        assert stop(page)["people"][0]["present_s"] >= before + 3.5

        # A client that sends nothing is closed as idle, which is no loss.
        script = """async () => {
            const stream = new (await import("/static/mien.js")).Client().stream(), events = [];
            stream.addEventListener("lost", () => events.push("lost"));
            await new Promise((done) => stream.addEventListener("open", () => events.push("open") > 1 && done()));
            return stream.close(), events;
        }"""
        assert page.evaluate(script) == ["open", "open"]


def test_totals_outlive_a_stop_a_hang_a_kill_and_another_key(page, analyzer):
    port = free_port()
    with running_server("--workers", 1, port=port) as server:
        page.goto(server.url)
        press(page, "Camera")
        assert_live(page)
        eventually(lambda: seconds_present(page) >= 2)
    expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
    with running_server("--workers", 1, port=port) as server:
        assert_live(page)
        expect(page.get_by_role("alert")).to_be_hidden()
        assert seconds_present(page) >= 2
        (worker,) = server.workers
        worker.suspend()
        try:
            assert_status(page, "Not answering")
        finally:
            worker.resume()
        assert_live(page)
        eventually(lambda: seconds_present(page) >= 5)
        server.process.send_signal(signal.SIGKILL)
        worker.kill()
    assert_status(page, "Reconnecting")
    before = seconds_present(page)
    with running_server("--workers", 1, port=port, MIEN_API_KEYS="new"):
        assert_status(page, "Locked")
        use_key(page, "new")
        assert_live(page)
        eventually(lambda: seconds_present(page) > before)
    assert_status(page, "Reconnecting")
    press(page, "Stop")  # the totals are there at once, and the report when the server is
    (person,) = json.loads(download(page, "JSON"))["people"]
    assert person["present_s"] > before
    assert person["first_seen_s"] == pytest.approx(0, abs=1)
    with running_server("--workers", 1, port=port):
        assert_status(page, "Finished")
        assert re.search(r"When they were there, in [3-9] stretches", words(download(page, "HTML")))


def test_a_key_is_asked_for_and_kept_out_of_urls_and_a_photo_waits_for_it(page, keyed_server):
    urls = []
    page.on("websocket", lambda socket: urls.append(socket.url))
    page.goto(keyed_server.url)
    assert_status(page, "Locked")
    drop(page, {"photo.jpg": encode(portrait())})
    for key, status in ("wrong", "Locked"), ("t/w+o=", "Picture"):
        use_key(page, key)
        expect(page.locator("#notice")).to_be_visible(visible=status == "Locked")
        assert_status(page, status)
    press(page, "Camera")
    assert_live(page)
    fields = "box score confidence landmarks coefficients texture_similarity pose gender age expression labels"
    query = f"notes=true&fields={fields} gaze blendshapes&checkpoints=true".replace(" ", "%2C")
    assert urls == [f"ws://127.0.0.1:{keyed_server.port}/v1/stream?{query}"]
