"""Blinks, winks, glances and blendshapes, on the clips of `heads/` and on test portraits that are made to move.

    python benchmarks/eyes.py [blinks | winks | glances | responses]... [--model FOLDER] [--tuning]

The frames named here were model-labelled, one by one, from contact sheets of the clips.
"""

import argparse
from functools import cache

import cv2
import numpy as np
from footage import DATA
from mien import Analyzer
from mien.aam.blendshapes import FROM_RIG
from mien.geometry import Array
from mien.imaging.video.reader import Video
from mien.kernels.eyes import EYE_POINTS
from mien.training.reposing import Reposer, warp_face
from mien.training.rig import expressions_of

FPS = 25
# The first and last frame of each. `mute-8` also begins and ends with a long look down.
BLINKS = {
    "mute-1": [(64, 67)],
    "mute-2": [
        (50, 50),
        (207, 209),
        (219, 225),
        (378, 381),
        (390, 395),
        (452, 453),
        (468, 472),
        (930, 932),
        (958, 961),
    ],
    "mute-3": [
        *[(11, 17), (37, 44), (141, 144), (194, 195), (292, 298), (307, 312), (363, 370)],
        *[(380, 389), (421, 430), (448, 453), (484, 489), (498, 501), (520, 534), (554, 563)],
    ],
    "mute-4": [(221, 225), (332, 335)],
    "mute-5": [(94, 97), (186, 187)],
    "mute-6": [(99, 101)],
    "mute-7": [(6, 11), (160, 165)],
    "mute-8": [(153, 154), (248, 249), (288, 289), (385, 387)],
    "speech-1": [(111, 114)],
    "speech-2": [],
    "speech-3": [(12, 14), (35, 37), (58, 60), (82, 83), (99, 100), (112, 113)],
}
# Lids that come only part of the way down count for neither side.
HALF_BLINKS = {"mute-4": [(366, 367)], "mute-8": [(202, 203)], "speech-3": [(27, 29)]}
# In `mute-6` one eye is screwed up, though not quite shut: 0 on the picture's left, 1 on its right.
HALF_WINKS = {(6, 14): 1, (42, 52): 0, (160, 166): 1}
# -1 toward the picture's left, 0 at the camera, 1 toward its right.
GLANCES = {
    "mute-1": {(0, 9): 0, (13, 27): 1, (31, 39): -1, (46, 60): 1},
    "mute-4": {(0, 9): 0, (40, 60): 0, (66, 76): -1, (82, 100): 0, (104, 112): 1, (228, 249): -1, (257, 279): 1},
}


@cache
def frames(clip: str) -> list[tuple[float, Array]]:
    return [(frame.time, frame.grey.copy()) for frame in Video(DATA.folder / f"video/heads/{clip}.mp4").frames()]


def gazes(analyzer: Analyzer, clip: str) -> list:
    stream = analyzer.stream(fields="gaze")
    return [stream.push(grey, time).faces[0].gaze for time, grey in frames(clip)]


def blinks(analyzer: Analyzer, split: str) -> None:
    """Faster clips lose frames until they have 25 a second."""
    found = real = said = 0
    for clip, spans in BLINKS.items():
        stream, ends, due = analyzer.stream(), [], 0.0
        for number, (time, grey) in enumerate(frames(clip)):
            if time >= due - 0.5 / FPS:
                due += 1 / FPS
                ends += [number for event in stream.push(grey, time).events if event.type == "blink"]
        ends = [end for end in ends if not any(a <= end <= b + 4 for a, b in HALF_BLINKS.get(clip, ()))]
        hits = np.array([[first <= end <= last + 6 for end in ends] for first, last in spans]).reshape(
            len(spans), len(ends)
        )
        found, real, said = found + hits.any(1).sum(), real + len(spans), said + len(ends)
        print(f"{clip}: {hits.any(1).sum()} of {len(spans)} found, {len(ends) - hits.any(1).sum()} false")
    print(f"Blinks: {found} of {real} found ({found / real:.0%}); {found / said:.0%} of the {said} reported are real")


def winks(analyzer: Analyzer, split: str) -> None:
    """One eye from the middle of a blink is laid over the face of a moment before."""
    right = []
    for clip, spans in BLINKS.items():
        for first, last in spans:
            before, during = frames(clip)[max(first - 5, 0)][1], frames(clip)[(first + last) // 2][1]
            opened, shut = (analyzer.analyze(grey).faces[0].landmarks for grey in (before, during))
            for eye, points in enumerate(EYE_POINTS):
                gaze = (
                    analyzer.analyze(_with_eye(before, opened[points], during, shut[points]), fields="gaze")
                    .faces[0]
                    .gaze
                )
                right.append(bool(gaze) and None not in gaze.open and gaze.open[eye] < 0.5 <= gaze.open[1 - eye])
    print(f"Winks made from blinks: {np.mean(right):.0%} of {len(right)} give the right eye alone")
    seen = gazes(analyzer, "mute-6")
    pairs = [(g.open[eye], g.open[1 - eye]) for (a, b), eye in HALF_WINKS.items() for g in seen[a : b + 1]]
    narrow, wide = np.array(pairs, float).T
    print(f"Half winks: the right eye is the narrower in {np.mean(narrow < wide):.0%} of {len(pairs)} frames,", end=" ")
    print(f"and alone under 0.5 in {np.mean((narrow < 0.5) & (wide >= 0.5)):.0%}")


def _with_eye(grey: Array, eye: Array, source: Array, source_eye: Array) -> Array:
    (x, y), width = eye[[0, 3]].mean(0), np.linalg.norm(eye[0] - eye[3])
    shift = np.column_stack([np.eye(2), (x, y) - source_eye[[0, 3]].mean(0)])
    rows, columns = np.indices(grey.shape)
    share = np.clip(4 * (1 - np.hypot((columns - x) / width, (rows - y) / (0.7 * width))), 0, 1)
    return (grey * (1 - share) + cv2.warpAffine(source, shift, grey.shape[::-1]) * share).astype(np.uint8)


def glances(analyzer: Analyzer, split: str) -> None:
    yaws: dict[int, list[float]] = {-1: [], 0: [], 1: []}
    for clip, spans in GLANCES.items():
        seen = gazes(analyzer, clip)
        for (first, last), way in spans.items():
            yaws[way] += [gaze.yaw if gaze and gaze.yaw is not None else np.nan for gaze in seen[first : last + 1]]
    for way, name in enumerate(("left", "ahead", "right"), -1):
        right = np.digitize(yaws[way], (-12, 12)) - 1 == way
        print(f"Looking {name}: {right.mean():.0%} of {len(right)} frames read so, at {np.nanmedian(yaws[way]):.0f}°")


def responses(analyzer: Analyzer, split: str) -> None:
    """Each neutral front of `london` is shown for three seconds, and then warped to 0.8 of each blendshape."""
    heads, fronts = DATA.heads(), [s for s in DATA.load(split, "london") if "neutral_front" in s.name][:31]
    moves, reposer, rises = 0.8 * expressions_of(heads)[: len(FROM_RIG), :, :2] * (1, -1), Reposer(heads), []
    for sample in fronts:
        grey, stream = sample.picture.pixels, analyzer.stream(10, fields="landmarks,blendshapes")
        rest = [stream.push(grey) for _ in range(30)][-1].faces[0]
        _, scale = reposer.pose(rest.landmarks)
        for move in moves:
            warped = warp_face(grey, rest.landmarks, rest.landmarks + scale * move)
            moved = [stream.push(picture) for picture in [warped] * 4 + [grey] * 4][3].faces[0]
            rises.append([moved.blendshapes[name] - rest.blendshapes[name] for name in FROM_RIG])
    print("| Shape | Rises by | In faces | Largest rise of another |\n| --- | --- | --- | --- |")
    for index, each in enumerate(np.reshape(rises, (len(fronts), len(moves), -1)).swapaxes(0, 1)):
        others = np.where(np.arange(len(moves)) == index, -1, each.mean(0))
        own = f"{each[:, index].mean():.2f} | {np.mean(each[:, index] > 0.1):.0%}"
        print(f"| {FROM_RIG[index]} | {own} | {FROM_RIG[others.argmax()]} {others.max():.2f} |")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parser = argparse.ArgumentParser()
    parser.add_argument("measures", nargs="*")
    parser.add_argument("--model", default="default")
    parser.add_argument("--tuning", action="store_true", help="portraits from the training split")
    arguments = parser.parse_args()
    for measure in blinks, winks, glances, responses:
        if measure.__name__ in (arguments.measures or [measure.__name__]):
            measure(Analyzer(arguments.model, "cpu"), "train" if arguments.tuning else "test")
