"""The JavaScript client and the API's reference, in Chromium."""

import base64
from pathlib import Path

import films
import pytest
from browsers import FRAMES, press
from playwright.sync_api import expect
from support import encode, needs, portrait

pytestmark = needs("chromium")

PHOTO = encode(portrait())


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


@pytest.mark.parametrize("detour", [[], ["multipart/form-data", "application/json"]])
def test_the_api_documentation_works_offline_and_its_example_runs(page, server, detour):
    page.goto(f"{server.url}/docs")
    page.get_by_text("Analyze", exact=True).click()
    expect(page.get_by_text("max_faces", exact=True)).to_be_visible()
    press(page, "Try it out")
    for content_type in detour:
        page.get_by_label("Request content type").select_option(content_type)
    with page.expect_response(lambda reply: "/v1/analyze" in reply.url) as answered:
        press(page, "Execute")
    assert len(answered.value.json()["faces"]) == 1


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
