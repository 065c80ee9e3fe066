"""The boosted cascade, eyes included, against OpenCV 4's Haar detectors, taking turns on the same grey pictures.

The one argument is the Python of an environment that has OpenCV 4. Times are CPU times on one thread.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import process_time
from typing import NamedTuple

import cv2
import numpy as np
from footage import DATA, stills
from mien.bundle import Bundle
from mien.geometry import Array, overlaps
from mien.imaging.pyramid import Pyramid
from mien.kernels.boxes import face_boxes
from mien.thesis.cascade import CascadeDetector
from mien.training.presence import FALSE_OVERLAP, FOUND_OVERLAP

HERE = Path(__file__).parent
ROUNDS, TIMED, SCENES, MIN_FACE = 3, 15, 100, 32
# OpenCV's model and scale step: its defaults, and then the cascade's own step.
RIVALS = ("default", 1.1), ("default", 1.2), ("alt2", 1.2)


class Run(NamedTuple):
    seconds: float
    boxes: list[Array]


def mien(detector: CascadeDetector, pictures: list[Array]) -> Run:
    began = process_time()
    boxes = [detector.detect(Pyramid(grey), MIN_FACE)[:, :4] for grey in pictures]
    return Run(process_time() - began, boxes)


def opencv(python: str, model: str, step: float, pictures: list[Array]) -> Run:
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, *pictures)
        job = json.dumps({"pictures": file.name, "model": model, "step": step, "size": MIN_FACE})
        reply = json.loads(subprocess.check_output([python, HERE / "cascade_peer.py"], input=job, text=True))
    return Run(reply["seconds"], [np.reshape(boxes, (-1, 4)) for boxes in reply["boxes"]])


def main() -> None:
    cv2.setNumThreads(1)
    python = sys.argv[1] if len(sys.argv) > 1 else str(HERE.parent / ".peers/opencv4/bin/python")
    runners = {"mien": partial(mien, CascadeDetector(Bundle.find("default")))}
    runners |= {f"OpenCV `{model}`, step {step}": partial(opencv, python, model, step) for model, step in RIVALS}
    portraits, scenes = DATA.load("test", "300w"), DATA.load("test", "wider")[:SCENES]
    frames = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in stills(TIMED)]
    runners["mien"](frames)  # compiles the kernels
    times = np.median([[run(frames).seconds for run in runners.values()] for _ in range(ROUNDS)], 0) / TIMED
    print("| Detector | 640×480 still | Ratio | `wider` scene | Ratio | `300w` found | False per 100 scenes |")
    print("| --- " * 7 + "|")
    in_scenes = [run([scene.picture.pixels for scene in scenes]) for run in runners.values()]
    for (name, run), seconds, crowd in zip(runners.items(), times, in_scenes, strict=True):
        found = [
            overlaps(boxes, face_boxes(sample.landmarks[None])).max(initial=0) >= FOUND_OVERLAP
            for sample, boxes in zip(portraits, run([sample.picture.pixels for sample in portraits]).boxes, strict=True)
        ]
        false = [
            (overlaps(boxes, scene.boxes).max(1, initial=0) < FALSE_OVERLAP).sum()
            for scene, boxes in zip(scenes, crowd.boxes, strict=True)
        ]
        print(
            f"| {name} | {1000 * seconds:.1f} ms | {seconds / times[0]:.1f}× "
            f"| {1000 * crowd.seconds / len(scenes):.1f} ms | {crowd.seconds / in_scenes[0].seconds:.1f}× "
            f"| {100 * np.mean(found):.1f}% | {100 * np.mean(false):.0f} |"
        )


if __name__ == "__main__":
    main()
