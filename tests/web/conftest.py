import re
import shutil

import pytest
from browsers import FRAMES
from playwright.sync_api import expect, sync_playwright
from support import encode

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium, with a clip as its camera."""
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
