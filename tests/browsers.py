"""Real browsers for the page's tests, and what a user does in them."""

import base64
import json
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

from playwright.sync_api import expect
from support import encode, eventually, free_port, placed, portrait
from websockets.sync.client import connect

FRAMES = [placed(portrait(), x=step - 5, scale=1.5) for step in (*range(10), *range(10, 0, -1))]
# How many different reds a canvas holds.
SHADES = """canvas => new Set(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.filter((_, at) => at % 4 == 0)
).size"""
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) {
        dataTransfer.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt())], name));
    }
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""
# Cameras and windows give this clip, for as long as `clip.playing`. With `clip.empty` nobody is in it.
PLAY_CLIP = """async frames => {
    const blobs = frames.map((text) => new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt())]));
    const pictures = await Promise.all(blobs.map((blob) => createImageBitmap(blob)));
    const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
    const [pen, clip] = [canvas.getContext("2d"), (window.clip = { playing: true, empty: false, step: 0 })];
    setInterval(() => {
        if (clip.empty) pen.fillRect(0, 0, 640, 480);
        else if (clip.playing) pen.drawImage(pictures[clip.step++ % pictures.length], 0, 0);
    }, 66);
    navigator.mediaDevices.getUserMedia = navigator.mediaDevices.getDisplayMedia = async () => canvas.captureStream();
}"""


def drop(page, files):
    """`files` maps names to bytes. They have no type, as with a `.264`."""
    page.evaluate(DROP, [(name, base64.b64encode(data).decode()) for name, data in files.items()])


def play_clip(page):
    page.evaluate(PLAY_CLIP, [base64.b64encode(encode(frame)).decode() for frame in FRAMES])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def assert_status(page, text):
    expect(page.get_by_role("status")).to_have_text(text)


def download(page, format):
    with page.expect_download() as saved:
        page.get_by_role("link", name=format).click()
    return saved.value.path().read_text()


class Firefox:
    """One tab, driven by WebDriver BiDi. Playwright needs its own build of Firefox, which is not what users have."""

    def __init__(self, socket):
        self._socket, self._numbers = socket, count()
        self.send("session.new", capabilities={})
        self.tab = self.open_tab()

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._numbers), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open_tab(self):
        """It comes to the front."""
        return self.send("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self.send("browsingContext.activate", context=self.tab)
        self.send("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def evaluate(self, function, argument=None):
        script = f"(async () => JSON.stringify(await ({function})({json.dumps(argument)}) ?? null))()"
        target = {"context": self.tab}
        outcome = self.send("script.evaluate", expression=script, target=target, awaitPromise=True, userActivation=True)
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return json.loads(outcome["result"]["value"])

    def text(self, selector):
        return self.evaluate("selector => document.querySelector(selector)?.textContent ?? ''", selector)

    def click(self, selector):
        self.evaluate("selector => document.querySelector(selector).click()", selector)

    def wait_for(self, selector, text):
        eventually(lambda: text in self.text(selector))


@contextmanager
def firefox(profile, preferences):
    (profile / "user.js").write_text("".join(f'user_pref("{n}", {json.dumps(v)});\n' for n, v in preferences.items()))
    port, quiet = free_port(), subprocess.DEVNULL
    command = [shutil.which("firefox-esr"), "--headless", "--profile", profile, f"--remote-debugging-port={port}"]
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as process:
        try:
            eventually((profile / "WebDriverBiDiServer.json").exists, seconds=120)
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
