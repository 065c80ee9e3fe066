"""The page's frame rate and lag in Chromium, with a fake camera at 30 frames a second. It can save a screenshot."""

import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
import typer
from loopback import jpeg, serving
from playwright.sync_api import sync_playwright
from skimage.data import astronaut

COUNT_RESULTS = """
window.lags = [];
const dispatch = EventTarget.prototype.dispatchEvent;
EventTarget.prototype.dispatchEvent = function (event) {
  if (event.type === "result") lags.push(event.detail.lag_ms);
  return dispatch.call(this, event);
};"""
READ = "[performance.now(), video.srcObject.getTracks()[0].stats.totalFrames, lags.splice(0)]"


def swaying_portrait() -> bytes:
    """NASA's public-domain portrait of Eileen Collins, as Motion JPEG."""
    portrait, frames = astronaut(), []
    for phase in np.linspace(0, 2 * np.pi, 120, endpoint=False):
        matrix = cv2.getRotationMatrix2D((225, 140), 3 * np.sin(phase), 1.75) + np.outer((95, 85), (0, 0, 1))
        frames.append(jpeg(cv2.warpAffine(portrait, matrix, (640, 480), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)))
    return b"".join(frames)


def main(seconds: float = 20, screenshot: Path | None = None, width: int = 1120, height: int = 860) -> None:
    with tempfile.NamedTemporaryFile(suffix=".mjpeg") as camera, serving() as server, sync_playwright() as playwright:
        Path(camera.name).write_bytes(swaying_portrait())
        flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera.name}"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(permissions=["camera"], viewport={"width": width, "height": height})
        page.add_init_script(COUNT_RESULTS)
        page.goto(server.url)
        page.get_by_role("button", name="Camera").click()
        page.get_by_text("Person 1").first.wait_for()
        page.wait_for_timeout(1000)
        began, frames_before, _ = page.evaluate(READ)
        page.wait_for_timeout(1000 * seconds)
        ended, frames, lags = page.evaluate(READ)
        if screenshot:
            page.screenshot(path=screenshot, full_page=True)
    camera_rate, page_rate = (1000 * count / (ended - began) for count in (frames - frames_before, len(lags)))
    print(f"The camera gave {camera_rate:.1f} frames a second, and the page drew {page_rate:.1f} results a second.")
    print(f"Lag: median {np.median(lags):.0f} ms, 99th percentile {np.percentile(lags, 99):.0f} ms.")


if __name__ == "__main__":
    typer.run(main)
