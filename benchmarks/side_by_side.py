"""mien with every default field against MediaPipe Face Mesh, taking turns on one core with the same frames."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import cv2
import numpy as np
from footage import clip, cover, gallery, stills
from mien import Analyzer
from mien.geometry import Array
from mien.landmarks import OUTER_EYE_CORNERS
from mien.pipeline.outputs import DEFAULT_FIELDS

HERE = Path(__file__).parent
ROUNDS, WARM_UP = 5, 3
MEDIAPIPE_EYE_CORNERS = 33, 263


class Run(NamedTuple):
    ms: list[float]
    landmarks: list[list[Array]]  # by frame and face

    @property
    def faces(self) -> float:
        return float(np.mean([len(faces) for faces in self.landmarks[WARM_UP:]]))


class Rivals:
    def __init__(self) -> None:
        self.analyzer = Analyzer(device="cpu")
        self.analyzer.warm_up()
        command = [HERE.parent / ".peers/mediapipe/bin/python", HERE / "mediapipe_peer.py"]
        self.peer = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )

    def mien(self, frames: list[Array], still: bool, irises: bool = False) -> Run:
        options, run = {"fields": [*DEFAULT_FIELDS, "gaze", "blendshapes"]} if irises else {}, Run([], [])
        analyse = partial(self.analyzer.analyze, **options) if still else self.analyzer.stream(**options).push
        for frame in frames:
            began = perf_counter()
            result = analyse(frame)
            run.ms.append(1000 * (perf_counter() - began))
            run.landmarks.append([face.landmarks for face in result.faces])
        return run

    def mediapipe(self, frames: list[Array], still: bool, faces: int, irises: bool = False) -> Run:
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, frames)
            job = {"frames": file.name, "still": still, "faces": faces, "irises": irises}
            print(json.dumps(job), file=self.peer.stdin, flush=True)
            return Run(**json.loads(self.peer.stdout.readline()))


def race(rivals: Rivals, title: str, frames: list[Array], still: bool, faces: int = 1, irises: bool = False) -> None:
    """Means, so that the frames on which mien also detects or classifies are counted."""
    rounds = [
        (rivals.mien(frames, still, irises), rivals.mediapipe(frames, still, faces, irises)) for _ in range(ROUNDS)
    ]
    ours, theirs = np.median([[np.mean(run.ms[WARM_UP:]) for run in pair] for pair in rounds], 0)
    found, their_found = (run.faces for run in rounds[0])
    ratio = theirs / ours * (found / their_found if faces > 1 else 1)
    print(f"| {title} | {ours:.2f} ms, {found:.2f} faces | {theirs:.2f} ms, {their_found:.2f} faces | {ratio:.2f}× |")


def shake(run: Run, corners: tuple[int, int]) -> float:
    """The median length of the landmarks' second difference, in percent of the eye distance."""
    shapes = np.array([faces[0] for faces in run.landmarks if faces])
    eye_distance = np.linalg.norm(shapes[:, corners[0]] - shapes[:, corners[1]], axis=1).mean()
    return 100 * float(np.median(np.linalg.norm(np.diff(shapes, 2, axis=0), axis=2).mean(1))) / eye_distance


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # MediaPipe's process inherits it
    cv2.setNumThreads(1)
    rivals = Rivals()
    print("| Work | mien | MediaPipe | Ratio |\n| --- | --- | --- | --- |")
    photos, video = stills(150), [cover(frame, 640, 480) for frame in clip("webcam-expressions.mp4", 300)]
    for more, irises in ("", False), (", with gaze and blendshapes", True):
        race(rivals, f"640×480 still{more}", photos, still=True, irises=irises)
        race(rivals, f"640×480 tracked video{more}", video, still=False, irises=irises)
    race(rivals, "3×3 gallery at 720p, ratio per face found", gallery(3, 75), still=False, faces=9)
    for name in "talking.mpg", "webcam-expressions.mp4":
        frames = clip(name)
        ours, theirs = (
            shake(rivals.mien(frames, False), OUTER_EYE_CORNERS),
            shake(rivals.mediapipe(frames, False, 1), MEDIAPIPE_EYE_CORNERS),
        )
        print(f"| Shake on `{name}` | {ours:.2f}% | {theirs:.2f}% | {theirs / ours:.2f}× |")
    rivals.peer.communicate()


if __name__ == "__main__":
    main()
