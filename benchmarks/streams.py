"""How well streams hold their tracks, stay true to the still-image fit, and agree across frame rates."""

import gc
from itertools import combinations
from time import perf_counter

import cv2
import numpy as np
from footage import DATA, clip, gallery
from mien import Analyzer
from mien.geometry import Array
from mien.imaging.video.reader import Video, VideoFrame
from mien.landmarks import landmark_error

CLIPS = "talking.mpg", "webcam-expressions.mp4", "webcam-turning.mp4", "foreman.264"
FRAMES, DARK_FRAMES, SPEECH = 200, range(50, 150), range(12, 56)


def galleries(analyzer: Analyzer) -> None:
    print("| Gallery at 720p | Faces found | Tracks | Slowest later frame | Frames a second, with decoding |")
    print("| --- | --- | --- | --- | --- |")
    for side in 2, 3, 4, 5:
        frames, stream = gallery(side, FRAMES), analyzer.stream()
        for index in DARK_FRAMES:
            frames[index][: 720 // side, : 1280 // side] = 0
        encoded = [
            cv2.imencode(".jpg", frame[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes() for frame in frames
        ]
        began = perf_counter()
        results = [stream.push(frame) for frame in encoded]
        rate, present = FRAMES / (perf_counter() - began), side * side * FRAMES - len(DARK_FRAMES)
        found, slowest = sum(len(result.faces) for result in results), max(result.elapsed_ms for result in results[1:])
        tracks = len(stream.summary().people)
        print(f"| {side}×{side} | {found:,} of {present:,} | {tracks} | {slowest:.0f} ms | {rate:.0f} |")


def clips(analyzer: Analyzer) -> None:
    print("\n| Clip | Frames within 2.5% of the still fit | Tracks | Present, facing, talking at 30 fps | At 10 fps |")
    print("| --- | --- | --- | --- | --- |")
    for name in CLIPS:
        frames, stream, close = list(Video(DATA.folder / "video" / name).frames()), analyzer.stream(), []
        for time, rgb in frames:
            tracked, still = stream.push(rgb, time).faces, analyzer.analyze(rgb, fields="landmarks").faces
            if tracked and still:
                close.append(landmark_error(tracked[0].landmarks, still[0].landmarks) <= 2.5)
        rates = " | ".join(resampled(analyzer, frames, fps) for fps in (30, 10))
        print(f"| `{name}` | {sum(close):,} of {len(close):,} | {len(stream.summary().people)} | {rates} |")


def resampled(analyzer: Analyzer, frames: list[VideoFrame], fps: int) -> str:
    stream, times = analyzer.stream(), np.array([frame.time for frame in frames])
    for time in np.arange(0, times[-1], 1 / fps):
        stream.push(frames[np.abs(times - time).argmin()].rgb, time)
    person = stream.summary().people[0]
    return f"{person.present_s:.1f}, {person.facing_s:.1f}, {person.talking_s:.1f} s"


def identities(analyzer: Analyzer) -> None:
    """The hardest case: studio portraits that share their place, pose, light, wall and shirt."""
    fronts = sorted((s for s in DATA.load("test", "london") if s.face["view"] == "front"), key=lambda s: s.name)
    neutral, smiling = ([sample.picture.pixels for sample in fronts[first::2]] for first in (0, 1))

    def keeps_track(before: Array, after: Array) -> bool:
        stream = analyzer.stream()
        stream.push(before, 0)
        stream.push(0 * before, 0.1)
        return [face.track for face in stream.push(after, 5).faces] == [1]

    strangers = [keeps_track(*pair) for pair in combinations(neutral, 2)]
    same = [keeps_track(*pair) for pair in zip(neutral, smiling, strict=True)]
    print(f"\nAfter a blackout, {sum(strangers)} of {len(strangers)} strangers inherit the track,")
    print(f"and {sum(same)} of {len(same)} people keep theirs in another, smiling photo.")


def talking(analyzer: Analyzer) -> None:
    stream = analyzer.stream()
    said = [stream.push(frame).faces[0].signals.talking for frame in clip("talking.mpg")]
    agreement = np.mean([talks == (frame in SPEECH) for frame, talks in enumerate(said)])
    print(f"\nTalking agrees with `talking.mpg` on {agreement:.0%} of frames.")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    analyzer = Analyzer(device="cpu")
    analyzer.warm_up()
    gc.freeze()  # as the server does
    for measure in galleries, clips, identities, talking:
        measure(analyzer)
