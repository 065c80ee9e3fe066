"""Test calls with known answers, made from the clips and portraits. Half of the people are for tuning."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np
from footage import DATA, clip
from mien.geometry import Array
from mien.imaging.decode import load_rgb

FPS, WIDTH, HEIGHT = 10, 640, 360
CLIPS = {
    False: ["heads/speech-1.mp4", *(f"heads/mute-{n}.mp4" for n in (1, 3, 5, 7)), "webcam-turning.mp4", "foreman.264"],
    True: [*(f"heads/speech-{n}.mp4" for n in (2, 3)), *(f"heads/mute-{n}.mp4" for n in (2, 4, 6, 8)), "talking.mpg"],
}

Take = Sequence[Array]  # some frames of one person, or one portrait


class Tile(NamedTuple):
    person: int
    x: int
    y: int
    width: int
    height: int


Frame = tuple[Array, list[Tile]]


@cache
def filmed(held_out: bool) -> list[list[Array]]:
    return [clip(name, 175 if "foreman" in name else 750)[::3] for name in CLIPS[held_out]]


@cache
def photographed(held_out: bool, name: str) -> list[dict[tuple, Array]]:
    """Each person's pictures, by view and expression, or by yaw and pitch. The embedding learned from none."""
    samples = DATA.load("test", name) if held_out else DATA.load("train", name) + DATA.load("validation", name)
    keys = ("view", "expression") if name == "london" else ("yaw", "pitch")
    people = groupby(sorted(samples, key=lambda sample: sample.person), lambda sample: sample.person)
    return [{tuple(map(each.face.get, keys)): load_rgb(each.encoded) for each in own} for _, own in people]


def show(takes: dict[Tile, Take], seconds: float) -> Iterator[Frame]:
    """Each take in its tile, through a JPEG. A portrait sways a little."""
    for step in range(round(seconds * FPS)):
        canvas = np.full((HEIGHT, WIDTH, 3), 32, np.uint8)
        for tile, take in takes.items():
            rgb = take[min(step, len(take) - 1)]
            scale = min(tile.width / rgb.shape[1], tile.height / rgb.shape[0])
            rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[: tile.height, : tile.width]
            height, width, _ = rgb.shape
            if len(take) == 1:
                sway = cv2.getRotationMatrix2D((width / 2, height), 2 * np.sin(step / 3), 1)
                rgb = cv2.warpAffine(rgb, sway, (width, height), borderMode=cv2.BORDER_REPLICATE)
            top, left = tile.y + (tile.height - height) // 2, tile.x + (tile.width - width) // 2
            canvas[top : top + height, left : left + width] = rgb
        yield cv2.imdecode(cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1), list(takes)


def alone(person: int, take: Take, seconds: float, share: float = 1) -> Iterator[Frame]:
    width, height = round(share * WIDTH), round(share * HEIGHT)
    return show({Tile(person, (WIDTH - width) // 2, (HEIGHT - height) // 2, width, height): take}, seconds)


def two_takes(rng: np.random.Generator, held_out: bool, count: int) -> list[tuple[Take, Take]]:
    """Everybody who was filmed, at two moments; and people in portraits, once neutral and once smiling."""
    takes: list[tuple[Take, Take]] = []
    for frames in filmed(held_out):
        half = len(frames) // 2
        takes.append(tuple(frames[at + rng.integers(max(half - 15, 1)) :] for at in (0, half)))
    sitters = photographed(held_out, "london")
    for index in rng.permutation(len(sitters))[: count - len(takes)]:
        takes.append(tuple([sitters[index]["front", look]] for look in ("neutral", "smile")))
    return takes[:count]


def speaker_view(rng: np.random.Generator, held_out: bool) -> Iterator[Frame]:
    takes = two_takes(rng, held_out, 16)
    for turn, share in enumerate(rng.permutation([1, 0.5])):
        for person in rng.permutation(len(takes)):
            yield from alone(person, takes[person][turn], 1.5, share)


def reflowing(rng: np.random.Generator, held_out: bool) -> Iterator[Frame]:
    """A gallery that grows and is shuffled, then thumbnails beside a shared screen, then the gallery again."""
    takes = two_takes(rng, held_out, 9)
    for turn, (count, columns, rows) in enumerate([(4, 2, 2), (6, 3, 2), (9, 3, 3), (3, 1, 3), (9, 3, 3)]):
        width, height = (160 if columns == 1 else WIDTH // columns), HEIGHT // rows
        places = [(width * (place % columns), height * (place // columns)) for place in range(count)]
        tiles = [
            Tile(person, *place, width, height) for person, place in zip(rng.permutation(count), places, strict=True)
        ]
        yield from show({tile: takes[tile.person][turn % 2] for tile in tiles}, 2)


def cut(rng: np.random.Generator, held_out: bool) -> Iterator[Frame]:
    """From one person to another in the same studio, each in any pose."""
    people = photographed(held_out, rng.choice(["london", "london", "pointing04"]))
    for person in rng.permutation(len(people))[:2]:
        views = [rgb for (_, pitch), rgb in people[person].items() if isinstance(pitch, str) or abs(pitch) <= 30]
        yield from alone(person, [views[rng.integers(len(views))]], 1.5)


def coming_back(rng: np.random.Generator, held_out: bool) -> Iterator[Frame]:
    """Everybody of `pointing04` faces the camera in turn, and after 15 s is back at 30° or 45°."""
    people = photographed(held_out, "pointing04")
    for person, views in enumerate(people):
        yield from alone(person, [views[0, 0]], 1.5)
    yield from show({}, 15)
    for person in rng.permutation(len(people)):
        yield from alone(person, [people[person][rng.choice([-45, -30, 30, 45]), 0]], 1.5)
