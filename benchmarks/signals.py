"""Talking and pictures, on test calls with known answers.

    python benchmarks/signals.py [tuning | held-out] [talking | pictures | cost]...

Designs and thresholds were chosen on the tuning half alone. A `heads` clip counts as speech where its own sound is
within 20 dB of its loudest, and through pauses under half a second. Nobody in a mute clip counts as talking.
"""

import io
import sys
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import islice
from pathlib import Path
from time import process_time
from typing import NamedTuple

import av
import cv2
import numpy as np
from mien import Analyzer
from mien.imaging.decode import load_rgb
from mien.imaging.video.reader import Video
from mien.results import Person
from mien.tracking.observer import Observer
from mien.training.data import Data
from mien.training.reposing import Reposer

DATA = Data(Path(__file__).parents[2] / "shared/data")
FPS, RATE, TILE = 25, 16_000, 288
HALVES = {
    "tuning": ("validation", ["heads/speech-1.mp4"], [1, 3, 5, 7]),
    "held-out": ("test", ["heads/speech-2.mp4", "heads/speech-3.mp4"], [2, 4, 6, 8]),
}
ANALYZER = Analyzer(device="cpu")


class Take(NamedTuple):
    frames: list[np.ndarray]
    sound: np.ndarray
    speaking: np.ndarray


def tile(grey: np.ndarray, side: int = TILE) -> np.ndarray:
    top, left = (np.array(grey.shape) - min(grey.shape)) // 2
    square = grey[top : top + min(grey.shape), left : left + min(grey.shape)]
    return cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)


def take(encoded: bytes, speech_s: tuple[float, float] | None = None) -> Take:
    times, frames = zip(*((frame.time, tile(frame.grey)) for frame in Video(io.BytesIO(encoded)).frames()), strict=True)
    wanted = np.arange(0, times[-1], 1 / FPS)
    sound = np.zeros(len(wanted) * RATE // FPS, np.float32)
    with av.open(io.BytesIO(encoded)) as container:
        if container.streams.audio:
            resampler = av.AudioResampler("flt", "mono", RATE)
            parts = [part.to_ndarray()[0] for frame in container.decode(audio=0) for part in resampler.resample(frame)]
            sound = np.concatenate([*parts, sound])[: len(sound)]
    loudness = sound.reshape(len(wanted), -1).std(1)
    loud = np.pad(loudness > 0.1 * np.percentile(loudness, 95), 13).astype(np.uint8)[None]
    speaking = cv2.morphologyEx(loud, cv2.MORPH_CLOSE, np.ones((1, 13)))[0, 13:-13] > 0
    if speech_s:
        speaking = (speech_s[0] <= wanted) & (wanted < speech_s[1])
    return Take([frames[index] for index in np.searchsorted(times, wanted - 0.015)], sound, speaking)


@cache
def cast(half: str) -> tuple[dict[str, Take], list[Take]]:
    """Those who speak, by name, and those who do not."""
    split, speeches, mutes = HALVES[half]
    sentences = [take(clip.encoded, clip.speech_s) for clip in DATA.clips(split)]
    frames, sounds, speaking = zip(*sentences, strict=True)
    speakers = {"grid": Take([frame for each in frames for frame in each], np.hstack(sounds), np.hstack(speaking))}
    speakers |= {Path(name).stem: take((DATA.folder / "video" / name).read_bytes()) for name in speeches}
    return speakers, [take((DATA.folder / f"video/heads/mute-{number}.mp4").read_bytes()) for number in mutes]


def to_and_fro(frames: list[np.ndarray], count: int, start: int = 0) -> list[np.ndarray]:
    loop = frames + frames[-2:0:-1]
    return [loop[(start + index) % len(loop)] for index in range(count)]


def film(tiles: list[list[np.ndarray]], sound: np.ndarray | None = None, step: int = 1, crf: int = 23) -> bytes:
    """A row of tiles in H.264, with a key frame every two seconds."""
    buffer, (height, width) = io.BytesIO(), tiles[0][0].shape
    with av.open(buffer, "w", "mp4") as output:
        options = {"crf": str(crf), "preset": "veryfast", "g": str(2 * FPS // step), "threads": "1"}
        video = output.add_stream("libx264", Fraction(FPS, step), options, width=width * len(tiles), height=height)
        if sound is not None:
            audio = output.add_stream("aac", RATE, layout="mono")
            samples = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "fltp", "mono")
            samples.pts, samples.sample_rate = 0, RATE
            output.mux(audio.encode(samples) + audio.encode(None))
        for row in islice(zip(*tiles, strict=True), 0, None, step):
            output.mux(video.encode(av.VideoFrame.from_ndarray(np.hstack(row), "gray")))
        output.mux(video.encode(None))
    return buffer.getvalue()


def attend(recording: bytes, count: int = 1) -> tuple[np.ndarray, list[Person]]:
    """Who is talking, as (frames, tiles), and the summary's people."""
    stream, rows = ANALYZER.stream((video := Video(io.BytesIO(recording))).fps, fields="box"), []
    for frame in video.frames():
        result = stream.push(frame)
        rows.append(np.zeros(count, bool))
        for face in result.faces:
            rows[-1][int((face.box.x + face.box.width / 2) / result.image.width * count)] |= bool(face.signals.talking)
    return np.array(rows), stream.summary().people


def turned(frames: list[np.ndarray], yaw: float) -> list[np.ndarray]:
    reposer = Reposer(DATA.heads())
    return [
        reposer.move(grey, ANALYZER.analyze(grey, fields="landmarks").faces[0].landmarks, yaw)[0] for grey in frames
    ]


def talking(half: str) -> None:
    speakers, mutes = cast(half)
    print("| Speaker, beside two mute people | Own frames right | The others' | All | Seconds found |")
    print("| --- | --- | --- | --- | --- |")
    for name, speaker in speakers.items():
        count, aside = len(speaker.frames), turned(speaker.frames, 35)
        for condition, frames, sound, step in (
            ("with sound", speaker.frames, speaker.sound, 1),
            ("with sound 0.2 s late", speaker.frames, np.roll(speaker.sound, RATE // 5), 1),
            ("with sound, 5 fps", speaker.frames, speaker.sound, 5),
            ("with sound, turned 35°", aside, speaker.sound, 1),
            ("without", speaker.frames, None, 1),
            ("without, 5 fps", speaker.frames, None, 5),
            ("without, turned 35°", aside, None, 1),
            ("without, half size", [tile(grey, TILE // 2) for grey in speaker.frames], None, 1),
        ):
            calls, side = [], len(frames[0])
            for pair in mutes[:2], mutes[2:]:
                others = [[tile(grey, side) for grey in to_and_fro(mute.frames, count, FPS)] for mute in pair]
                calls.append(attend(film([frames, *others], sound, step), 3)[0])
            said, truth = np.array(calls), speaker.speaking[::step]
            own, rest = (said[..., 0] == truth).mean(), 1 - said[..., 1:].mean()
            seconds = f"{said[..., 0].sum() / 2 * step / FPS:.1f} of {speaker.speaking.sum() / FPS:.1f}"
            print(f"| {name}, {condition} | {own:.0%} | {rest:.0%} | {(own + 2 * rest) / 3:.0%} | {seconds} |")
    shares = [attend(film([mute.frames]))[0].mean() for mute in mutes]
    print("\nWhole mute clips without sound, share of frames talking:", ", ".join(f"{share:.0%}" for share in shares))
    row = [to_and_fro(each.frames, 10 * FPS) for each in (*speakers.values(), *mutes)]
    times, rng = np.arange(10 * RATE) / RATE, np.random.default_rng(0)
    chords = sum(np.sin(2 * np.pi * 220 * ratio * 1.122 ** (times // 1 % 3) * times) for ratio in (1, 1.26, 1.5, 2))
    for name, sound in (("room noise", rng.normal(0, 0.003, len(times))), ("chords", 0.05 * chords)):
        print(f"Everybody's frames talking in {name}: {attend(film(row, sound), len(row))[0].mean():.1%}")
    elsewhere = np.resize(speakers["grid"].sound, len(times))
    print(f"Mute people's, while somebody unseen speaks: {attend(film(row[-4:], elsewhere), 4)[0].mean():.1%}")


def calmest(frames: list[np.ndarray], count: int) -> list[np.ndarray]:
    small = np.array([tile(grey, 48) for grey in frames], float)
    start = min(range(0, len(frames) - count, 3), key=lambda start: small[start : start + count].std(0).mean())
    return frames[start : start + count]


def showings(grey: np.ndarray, count: int) -> Iterator[tuple[str, list[np.ndarray]]]:
    def moved(scale: float, shift: float) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D((TILE / 2, TILE / 2), 0, scale) + np.array([[0, 0, shift], [0, 0, shift / 3]])
        return cv2.warpAffine(grey, matrix, grey.shape, borderMode=cv2.BORDER_REPLICATE)

    rng = np.random.default_rng(0)
    yield "still", [grey] * count
    yield "panned", [moved(1, 0.2 * index - 20) for index in range(count)]
    yield "zoomed", [moved(0.8 + 0.0015 * index, 0) for index in range(count)]
    yield "rescaled", [moved((1, 0.8)[index // 60 % 2], 0) for index in range(count)]
    yield "filmed", [cv2.add(grey, rng.normal(0, 3, grey.shape), dtype=cv2.CV_8U) for _ in range(count)]


def stills(half: str) -> Iterator[tuple[str, bool, bytes]]:
    """Calls of 8 s: what they show, whether that is a picture, and the recording."""
    (speakers, mutes), count = cast(half), 8 * FPS + 1
    takes = [*speakers.values(), *mutes]
    photos = [each.frames[10] for each in takes[-3:]]
    portraits = DATA.load(HALVES[half][0], "london")[::13][:3]
    photos += [tile(cv2.cvtColor(load_rgb(sample.encoded), cv2.COLOR_RGB2GRAY)) for sample in portraits]
    shown = [(f"Photo, {how}", True, frames) for grey in photos for how, frames in showings(grey, count)]
    for seconds in 1, 3:
        calm = [calmest(each.frames, seconds * FPS - 1) for each in takes]
        shown += [(f"A person's calmest {seconds} s, to and fro", False, to_and_fro(each, count)) for each in calm]
    for name, is_picture, frames in shown:
        for side, crf in (TILE, 23), (TILE, 33), (TILE // 2, 28):
            yield name, is_picture, film([[tile(grey, side) for grey in frames]], crf=crf)


def pictures(half: str) -> None:
    rights: dict[str, list[bool]] = {}
    for name, is_picture, recording in stills(half):
        if people := attend(recording)[1]:
            rights.setdefault(name, []).append(max(people, key=lambda each: each.present_s).picture is is_picture)
    print("| After 8 s | Wrong |\n| --- | --- |")
    for name, right in rights.items():
        print(f"| {name} | {right.count(False)} of {len(right)} |")


def cost(half: str) -> None:
    frames = [frame.grey.copy() for frame in Video(DATA.folder / "video/webcam-expressions.mp4").frames()]
    observe, spent = Observer.observe, []

    def timed(*arguments: object) -> object:
        began, gestures = process_time(), observe(*arguments)
        spent.append(process_time() - began)
        return gestures

    Observer.observe = timed
    for _ in range(5):
        stream = ANALYZER.stream(FPS)
        for grey in frames:
            stream.push(grey)
    Observer.observe = observe
    print(f"Signals and totals: {1e6 * np.reshape(spent, (5, -1)).mean(1).min():.0f} µs a face a frame")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    measures = [each for each in (talking, pictures, cost) if each.__name__ in sys.argv]
    for half in [half for half in HALVES if half in sys.argv] or HALVES:
        for measure in measures or (talking, pictures, cost):
            print(f"\n## {measure.__name__.capitalize()}, {half}\n")
            measure(half)
