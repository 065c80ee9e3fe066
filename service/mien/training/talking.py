"""Learns to tell speech from a mouth's motion.

There is one speaker, and one person who pulls faces. So the network sees only how a face changes, and sees it turned,
shrunk, noisy, at other rates and speeds, and with more or less of each motion.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.bundle import Bundle
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.signals import CONTRAST, GAP, HEIGHT, PITCH, YAW, describe_motion
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.tracking.talking import Network, read
from mien.training.data import Clip, Data
from mien.training.progress import progress
from mien.training.reposing import Reposer
from mien.training.settings import TALKING

_FPS = 25
_MOUTH = slice(GAP, CONTRAST + 1)


class Take(NamedTuple):
    """A row for each frame of a clip."""

    faces: Array
    speaking: Array


def train_talking(rng: Generator, data: Data, bundle: Bundle, steps: int) -> Network:
    return learn(rng, list(record(rng, data, Model(bundle))), steps)


def record(rng: Generator, data: Data, model: Model) -> Iterator[Take]:
    reposer = Reposer(data.heads())
    for clip in progress(data.clips("train"), "Reading mouths"):
        frames = clip.frames()
        shapes, faces = _follow(model, frames)
        yield _take(clip, faces)
        for _ in range(TALKING.worse_copies):
            yield _take(clip, _follow(model, _worse(rng, frames))[1])
        if len(shapes) and clip.speech_s:
            turn = rng.choice([-1, 1]) * rng.uniform(20, 50), rng.normal(0, 8)
            turned = [reposer.move(grey, shape, *turn)[0] for grey, shape in zip(frames, shapes, strict=True)]
            yield _take(clip, _follow(model, turned)[1])
        # A mouth that holds still while the head moves, in the shape that it had at some moment.
        still = _follow(model, _worse(rng, _swaying(rng, frames[rng.integers(len(frames))])))[1]
        yield Take(still, np.zeros(len(still), bool))


def _take(clip: Clip, faces: Array) -> Take:
    times, (start, end) = np.arange(len(faces)) / _FPS, clip.speech_s or (0, 0)
    return Take(faces, (start <= times) & (times < end))


def _follow(model: Model, frames: list[Array]) -> tuple[Array, Array]:
    """The largest face's landmarks, and what is read from it. Both are empty if the first frame has no face."""
    starts, shapes, readings = model.finder.find(Pyramid(frames[0]), Options()).first(1), [], []
    for picture in map(Pyramid, frames if len(starts) else []):
        starts = model.finder.start(picture, starts.affines)
        faces = model.fit(picture, starts)
        shapes.append(faces.shapes[0])
        readings.append(read(picture, faces.shapes[0], *faces.angles[0, :2].tolist()))
    return np.array(shapes), np.array(readings)


def _worse(rng: Generator, frames: list[Array]) -> list[Array]:
    scale, gamma, noise = rng.uniform(0.3, 1), np.exp(rng.normal(0, 0.3)), rng.uniform(0, 5)
    quality, step = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))], rng.choice([-1, 1])
    copies = []
    for grey in frames:
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[:, ::step]
        noisy = np.clip(255 * (small / 255) ** gamma + rng.normal(0, noise, small.shape), 0, 255).astype(np.uint8)
        copies.append(np.asarray(cv2.imdecode(cv2.imencode(".jpg", noisy, quality)[1], cv2.IMREAD_GRAYSCALE)))
    return copies


def _swaying(rng: Generator, grey: Array) -> list[Array]:
    (height, width), hertz = grey.shape, rng.uniform(0.2, 2)
    rolls = rng.uniform(0, 4) * np.sin(2 * np.pi * hertz * np.arange(3 * _FPS) / _FPS)
    return [
        cv2.warpAffine(grey, cv2.getRotationMatrix2D((width / 2, height), roll, 1), (width, height)) for roll in rolls
    ]


def learn(rng: Generator, takes: list[Take], steps: int) -> Network:
    import torch  # the other stages work without it

    takes = [take for take in takes if len(take.faces) >= 2 * _FPS]
    sentences, others = ([take for take in takes if take.speaking.any() == wanted] for wanted in (True, False))
    scenes = [_scene(rng, sentences, others) for _ in range(min(TALKING.scenes, steps * TALKING.batch))]
    features, labels = (torch.tensor(np.array(part), dtype=torch.float32) for part in zip(*scenes, strict=True))
    torch.manual_seed(rng.integers(2**31))
    gru, head = torch.nn.GRU(features.shape[2], TALKING.units, batch_first=True), torch.nn.Linear(TALKING.units, 1)
    optimizer = torch.optim.AdamW([*gru.parameters(), *head.parameters()], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.015, total_steps=steps + 1)
    for _ in progress(range(steps), "Learning speech"):
        rows = rng.integers(len(features), size=TALKING.batch)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(head(gru(features[rows])[0])[..., 0], labels[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    inputs, recurrent, input_biases, recurrent_biases = (part.detach().double().numpy() for part in gru.parameters())
    output = np.append(*(part.detach().double().numpy() for part in head.parameters()))
    return Network(np.vstack([inputs.T, input_biases]), np.vstack([recurrent.T, recurrent_biases]), output)


def _scene(rng: Generator, sentences: list[Take], others: list[Take]) -> tuple[Array, Array]:
    """Features and labels of some stretches in a row, as a stream of some frame rate would read them."""
    interval = rng.choice([1 / 15, 0.08, 0.08, 0.1, 0.1, 2 / 15, 0.2, 0.2])
    features: list[Array] = []
    labels: list[bool] = []
    while len(features) < TALKING.readings:
        faces, speaking = _stretch(rng, sentences, others, interval)
        memory = np.array([faces[0], faces[0]])
        skipped = bool(features)  # its motion is nil, which only a stream's first reading has
        features += [describe_motion(face, memory, interval) for face in faces][skipped:]
        labels += [False, *speaking[1:]][skipped:]
    return np.array(features[: TALKING.readings]), np.array(labels[: TALKING.readings])


def _stretch(rng: Generator, sentences: list[Take], others: list[Take], interval: float) -> Take:
    kind = rng.choice(["sentence", "midsentence", "slowed", "other"], p=TALKING.shares)
    if kind == "other":
        lengths = np.array([len(take.faces) for take in others])
        take = others[rng.choice(len(others), p=lengths / lengths.sum())]
    else:
        take = sentences[rng.integers(len(sentences))]
    speed, gain, first, last = rng.uniform(0.75, 1.3), np.exp(rng.normal(-0.1, 0.35)), 0, len(take.faces) - 1
    if kind == "sentence":
        first = int(rng.integers(10))
    elif kind == "midsentence":
        first, last = np.flatnonzero(take.speaking)[[0, -1]]
    else:
        # Speech that is played slowly, and larger, is a grimace.
        speed, gain = (rng.uniform(0.1, 0.3), 1.5 * gain) if kind == "slowed" else (rng.uniform(0.7, 1.6), gain)
        span = min(round(rng.uniform(1.5, 3) * speed * _FPS), last - 1)
        first = int(rng.integers(last - span))
        last = first + span
    places = np.arange(first + rng.random(), last, speed * interval * _FPS)
    if kind == "slowed":
        faces = np.column_stack([np.interp(places, np.arange(len(column)), column) for column in take.faces.T])
    else:
        faces = take.faces[places.round().astype(int)]
    speaking = take.speaking[places.round().astype(int)] & (kind != "slowed")
    return Take(_varied(rng, faces, gain, others, interval), speaking)


def _varied(rng: Generator, faces: Array, gain: float, others: list[Take], interval: float) -> Array:
    """As somebody else might move. The speaker keeps his head and brows still, so he borrows another's motion."""
    rest, gains = np.percentile(faces, 15, axis=0), gain * np.exp(rng.normal(0, 0.25, CONTRAST + 1))
    faces = faces.copy()
    faces[:, _MOUTH] = rest[_MOUTH] + gains * (faces[:, _MOUTH] - rest[_MOUTH])
    faces[:, GAP] += rng.exponential(0.015)
    lender = max((others[row].faces for row in rng.integers(len(others), size=12)), key=len)
    lent = lender[(rng.integers(len(lender)) + np.arange(len(faces)) * round(interval * _FPS)) % len(lender)]
    faces[:, CONTRAST + 1 : PITCH + 1] += rng.uniform(0, 1) * (lent - lent.mean(0))[:, CONTRAST + 1 : PITCH + 1]
    faces[:, _MOUTH] += rng.uniform(0, 0.3) * (lent - lent[0])[:, _MOUTH]
    faces[:, YAW] *= rng.choice([-1, 1])
    faces[:, HEIGHT] *= np.exp(rng.normal(0, 0.2))
    return faces
