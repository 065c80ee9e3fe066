"""How the library's time and memory grow with the job, what decoding costs, and the 48-megapixel target.

Linux only. Times are CPU time on one core. Each job's memory is measured in a process of its own.
"""

import io
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import process_time
from timeit import repeat

import cv2
import numpy as np
from footage import clip, cover, stills
from mien import Analyzer
from mien.imaging.decode import load_picture
from PIL import Image


def milliseconds(job: Callable[[], object], repeats: int) -> float:
    return 1000 * median(repeat(job, timer=process_time, number=1, repeat=repeats))


def jpeg(rgb: np.ndarray, orientation: int | None = None) -> bytes:
    buffer, exif = io.BytesIO(), Image.Exif()
    if orientation:
        exif[274] = orientation
    Image.fromarray(rgb).save(buffer, "JPEG", quality=85, exif=exif if orientation else b"")
    return buffer.getvalue()


def photo(still: np.ndarray, width: int, height: int) -> np.ndarray:
    """Enlarged, with a sensor's noise, so that it is as hard to decode as a real one."""
    noise = np.random.default_rng(0).integers(0, 12, (height, width, 1), np.uint8)
    return cv2.add(cover(still, width, height), noise.repeat(3, 2))


def crowd(still: np.ndarray, count: int) -> np.ndarray:
    """`count` faces in a picture that has room for 100."""
    tile = cover(still, 160, 160)
    tiles = np.array([tile] * count + [np.full_like(tile, 110)] * (100 - count))
    return tiles.reshape(10, 10, 160, 160, 3).swapaxes(1, 2).reshape(1600, 1600, 3)


def megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000


def measure(kind: str, images: list[bytes], count: int) -> None:
    """Prints a job's faces, its time, and its peak memory over that of a warm analyzer."""
    analyzer = Analyzer(device="cpu")
    analyzer.warm_up()

    def job() -> int:
        if kind == "stills":
            return sum(len(result.faces) for result in analyzer.analyze_batch(images * count, max_faces=200))
        stream, to_and_fro = analyzer.stream(), images + images[::-1]
        return sum(len(stream.push(to_and_fro[index % len(to_and_fro)]).faces) for index in range(count))

    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, faces = megabytes("VmRSS"), job()
    print(faces, megabytes("VmHWM") - before, milliseconds(job, 5 if kind == "stills" else 1))


def scale(title: str, *jobs: tuple[str, list[bytes], int]) -> None:
    command, variables = [sys.executable, __file__, "job"], os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    outputs = (subprocess.check_output(command, input=pickle.dumps(job), env=variables) for job in jobs)
    (few, small, quick), (many, large, slow) = (map(float, output.split()) for output in outputs)
    cells = f"{few:.0f} → {many:.0f}", f"{quick:.1f} → {slow:.1f}", f"{slow / quick:.1f}×", f"{small:.0f} → {large:.0f}"
    print("|", " | ".join((title, *cells)), "|", flush=True)


def main() -> None:
    still, frames = stills(2)[1], [cover(frame, 640, 480) for frame in clip("webcam-expressions.mp4", 100)]
    plain, encoded = jpeg(still), [jpeg(frame) for frame in frames]
    print("| Ten times the | Faces found | ms | Time | Added MB |\n| --- | --- | --- | --- | --- |")
    for sizes in ((640, 480), (2024, 1518)), ((4000, 3000), (12640, 9480)):
        title = f"Pixels: {' → '.join(f'{width}×{height}' for width, height in sizes)}"
        scale(title, *(("stills", [jpeg(photo(still, *size))], 1) for size in sizes))
    scale("Faces in 1600×1600", *(("stills", [jpeg(crowd(still, count))], 1) for count in (10, 100)))
    scale("Batch: 25 → 250 images", ("stills", [plain], 25), ("stills", [plain], 250))
    scale("Stream: 1,500 → 15,000 frames", ("stream", encoded, 1500), ("stream", encoded, 15_000))

    def pillow(data: bytes, mode: str) -> np.ndarray:
        image = Image.open(io.BytesIO(data))
        image.draft(mode, None)
        return np.asarray(image)

    frame = encoded[-1]
    ours, theirs = milliseconds(lambda: load_picture(frame), 500), milliseconds(lambda: pillow(frame, "L"), 500)
    print(f"\nA 640×480 webcam JPEG of {len(frame) // 1000} kB to grey: {ours:.2f} ms; Pillow: {theirs:.2f} ms")
    analyzer, large = Analyzer(device="cpu"), jpeg(np.rot90(photo(still, 6000, 8000)), orientation=6)
    faces, buffer = len(analyzer.analyze(large).faces), np.frombuffer(large, np.uint8)
    ours = milliseconds(lambda: analyzer.analyze(large), 5)
    full = milliseconds(lambda: cv2.imdecode(buffer, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION), 5)
    print(f"A sideways 48-megapixel portrait of {len(large) / 1e6:.1f} MB, {faces} face: {ours:.0f} ms")
    print(f"Decoding it in full with OpenCV: {full:.0f} ms. Ratio {ours / full:.2f}, target at most 1.5")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if sys.argv[1:] == ["job"]:
        measure(*pickle.load(sys.stdin.buffer))
    else:
        main()
