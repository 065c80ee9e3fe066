"""The page and the JavaScript client, in Chromium with a fake camera."""

import base64
import re
import shutil
from pathlib import Path

import cv2
import films
import pytest
from playwright.sync_api import expect, sync_playwright
from support import encode, eventually, free_port, needs, placed, portrait, running_server

pytestmark = needs("chromium")
expect.set_options(timeout=30_000)

PHOTO = encode(portrait())
FRAMES = [placed(portrait(), x=step - 5, scale=1.5) for step in (*range(10), *range(10, 0, -1))]
# How many different reds a canvas holds.
SHADES = """canvas => new Set(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.filter((_, at) => at % 4 == 0)
).size"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    camera = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    camera.write_bytes(b"".join(map(encode, FRAMES)))
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*flags, "--deny-permission-prompts"]
        )


@pytest.fixture
def page(browser):
    """It must throw nothing, and ask nothing of another host."""
    with browser.new_context(permissions=["camera"]) as context:
        page, trouble, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert all(re.match(r"data:|(blob:)?http://127.0.0.1:", url) for url in urls)
    assert not trouble


def press(page, name):
    page.get_by_role("button", name=name).click()


def assert_live(page):
    expect(page.get_by_role("status")).to_have_text("Live")
    expect(page.locator("#cards h3")).to_contain_text("Person 1")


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
    for layer in page.get_by_role("checkbox").all():
        layer.press("Space")
    assert page.locator("#overlay").evaluate(SHADES) == 1
    page.get_by_role("button", name="Stop").press("Enter")
    eventually(lambda: server.metric("mien_streams") == 0)
    expect(page.locator("#cards li")).to_have_count(0)


def test_a_refused_camera_is_explained(page, server):
    page.context.clear_permissions()
    page.goto(server.url)
    press(page, "Camera")
    expect(page.get_by_role("alert")).to_contain_text("The camera was refused")


def test_a_shared_screen_is_analysed(page, server):
    # A headless browser has no screen to pick, so the camera stands in for one.
    page.add_init_script(
        "navigator.mediaDevices.getDisplayMedia = () => navigator.mediaDevices.getUserMedia({video: true})"
    )
    page.goto(server.url)
    press(page, "Share screen")
    assert_live(page)


def test_files_are_dropped_or_opened_and_fit_a_phone(page, server, tmp_path):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.url)
    two = base64.b64encode(encode(placed(portrait(), x=160, onto=placed(portrait(), x=-160)), "TIFF")).decode()
    dropped = page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt())], "two.tiff"));
            return transfer;
        }""",
        two,
    )
    page.dispatch_event("#stage", "drop", {"dataTransfer": dropped})
    expect(page.locator("#cards li")).to_have_count(2)

    page.set_input_files("#file", {"name": "<b>.jpg", "mimeType": "image/jpeg", "buffer": PHOTO[:3000]})
    expect(page.get_by_role("alert")).to_contain_text("cut short")

    video = cv2.VideoWriter(str(tmp_path / "clip.webm"), cv2.VideoWriter.fourcc(*"VP80"), 10, (640, 480))
    for frame in FRAMES[:10]:
        video.write(frame[..., ::-1])
    video.release()
    page.set_input_files("#file", tmp_path / "clip.webm")
    assert_live(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_lost_connection_is_explained_and_mended(page, analyzer):
    port = free_port()
    with running_server(port=port) as server:
        page.goto(server.url)
        press(page, "Camera")
        assert_live(page)
    expect(page.get_by_role("alert")).to_contain_text("connection to the server was lost")
    with running_server(port=port):
        assert_live(page)
        expect(page.get_by_role("alert")).to_be_hidden()


def test_a_key_is_asked_for_and_kept_out_of_urls(page, keyed_server):
    urls = []
    page.on("websocket", lambda socket: urls.append(socket.url))
    page.goto(keyed_server.url)
    for key, status in ("wrong", "Locked"), ("t/w+o=", "Ready"):
        page.get_by_label("API key").fill(key)
        press(page, "Use key")
        expect(page.locator("#notice")).to_be_visible(visible=status == "Locked")
        expect(page.get_by_role("status")).to_have_text(status)
    press(page, "Camera")
    assert_live(page)
    assert urls == [f"ws://127.0.0.1:{keyed_server.port}/v1/stream"]


def test_the_javascript_client_covers_batches_comparisons_and_errors(page, server):
    page.goto(server.url)
    answers = page.evaluate(
        """async bytes => {
            const { Client } = await import("/static/mien.js");
            const [client, photo] = [new Client(), new Uint8Array(bytes)];
            const [good, bad] = await client.analyzeBatch([photo, new Blob(["junk"])], { fields: ["box", "age"] });
            const refused = await new Promise((done) => client.stream({ fps: 0 }).addEventListener("error", done));
            const { same_person } = await client.compare(photo, photo);
            return [Object.keys(good.faces[0]), bad.code, refused.detail.code, same_person];
        }""",
        list(PHOTO),
    )
    assert answers == [["box", "age"], "not_an_image", "bad_option", True]


def test_the_api_documentation_works_offline(page, server):
    page.goto(f"{server.url}/docs")
    page.get_by_text("Analyze", exact=True).click()
    expect(page.get_by_text("max_faces", exact=True)).to_be_visible()


def test_the_javascript_client_sends_video_in_every_form(page, server):
    page.goto(server.url)
    script = """async ([packets, film]) => {
        const { Client } = await import("/static/mien.js");
        const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
        const client = new Client(), stream = client.stream({ input: "h264", mode: "every" }), times = [], lines = [];
        const next = (type) => new Promise((resolve) => stream.addEventListener(type, resolve));
        stream.addEventListener("result", ({ detail }) => times.push(detail.time));
        await next("open");
        let refusal;
        try { stream.send(new Uint8Array(25e6)); } catch (error) { refusal = error.code; }
        packets.forEach((packet, index) => stream.send(bytes(packet), { time: index / 4 }));
        stream.end();
        await next("summary");
        for await (const message of client.analyzeVideo(bytes(film))) lines.push(message.type);
        return [refusal, times, lines];
    }"""
    packets = [base64.b64encode(packet).decode() for packet in films.packets(FRAMES[:4], "h264")]
    answers = page.evaluate(script, [packets, base64.b64encode(films.film(FRAMES[:3])).decode()])
    assert answers == ["too_large", [0, 0.25, 0.5, 0.75], ["result"] * 3 + ["summary"]]


def test_the_example_for_a_media_recorder(page, server):
    example = Path(__file__).parents[2] / "clients/web/examples/recorder.js"
    page.route("**/recorder.js", lambda route: route.fulfill(path=example))
    page.goto(server.url)
    script = """async () => {
        const [{ Client }, { record }] = await Promise.all([import("/static/mien.js"), import("/recorder.js")]);
        const media = await navigator.mediaDevices.getUserMedia({ video: true });
        let stop;
        await new Promise((enough) => (stop = record(new Client(), media, (result) => result.time > 1 && enough())));
        return stop();
    }"""
    (person,) = page.evaluate(script)["people"]
    assert person["present_s"] > 0.9
