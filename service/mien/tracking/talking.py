"""Whether a mouth moves as in speech, and whether it follows the sound."""

import math
from collections import deque
from functools import lru_cache
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np

from mien.bundle import Bundle
from mien.errors import BadBundle
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.pixels import frozen
from mien.kernels.signals import FEATURES, LIPS, describe_motion, read_face, step_gru
from mien.landmarks import CHIN, NOSE_BRIDGE
from mien.tracking.voice import Voice

# A face is read in at least about this many pixels of height, where it has them.
_DETAIL = 80
# After a longer gap between readings, a mouth starts afresh.
_LONGEST_GAP_S = 0.6
# Without sound, talking begins at even odds, and goes on down to these.
_GOING_ON = -1.0

# Opening and loudness are compared with their means of a moment, over the last few seconds.
_MEAN_S, _SYNC_S = 0.5, 3.0
# They agree only within about 60 ms, and a call's sound is often further out of step. So it is tried at several lags.
_LONGEST_LAG_S, _MOST_LAGS = 0.25, 3
# What a mouth at rest wobbles by, as a share of the face's height.
_REST = 0.005
# Log odds: the most that lips alone give, and what is added for a voice, for following it, and for moving without it.
_SURE, _VOICE, _SYNC, _IDLE = 1.0, 1.0, 5.0, 4.0
# A mouth whose claim is this near the best is talking as well.
_RIVAL = 0.3


class Network(NamedTuple):
    """A small GRU. The last row of each part holds its biases."""

    inputs: Array
    recurrent: Array
    output: Array


@lru_cache(8)
def network_for(bundle: Bundle) -> Network:
    source = bundle.or_prebuilt("talking")
    arrays = source.arrays("talking")
    network = Network(*(np.ascontiguousarray(arrays.get(name, ()), float) for name in Network._fields))
    units = network.output.size - 1
    if [part.shape for part in network] != [(FEATURES + 1, 3 * units), (units + 1, 3 * units), (units + 1,)]:
        raise BadBundle(f"{source.folder} is damaged: talking.npz has the wrong shapes. Train it again.")
    return network


def read(picture: Pyramid, landmarks: Array, yaw: float, pitch: float) -> Array:
    """The measures that `mien.kernels.signals` names."""
    grey, shrink = picture.level(math.dist(landmarks[CHIN].tolist(), landmarks[NOSE_BRIDGE].tolist()) / _DETAIL)
    return read_face(frozen(grey), shrink, landmarks, yaw, pitch)


class Mouth:
    """One person's. `odds` are the log odds that it moves as in speech."""

    def __init__(self) -> None:
        self.odds, self.moving = -math.inf, False
        self._memory: Array | None = None
        # Running moments of the mouth's opening and the sound's level, for their correlation.
        self._opening = self._level = self._opening_spread = self._level_spread = 0.0
        self._together = [0.0]  # by lag
        self._past = deque([(0.0, 0.0)] * _MOST_LAGS, _MOST_LAGS)
        self._idle = 0.0

    def update(self, network: Network, face: Array, elapsed: float, voice: Voice, legible: bool) -> None:
        opening = face[LIPS].item()
        if self._memory is None or elapsed > _LONGEST_GAP_S:
            self._memory, self._state, elapsed = np.array([face, face]), np.zeros(len(network.output) - 1), 0.1
            self._opening, self._level = opening, voice.level
        odds = step_gru(*network, describe_motion(face, self._memory, min(elapsed, 0.2)), self._state)
        self.odds = odds if legible else -math.inf
        self.moving = self.odds > _GOING_ON * self.moving
        if voice.speaking is not None:
            self._compare(opening, voice, elapsed)

    @property
    def claim(self) -> float:
        """The log odds that a voice which is heard is this mouth's."""
        correlation = max(self._together) / math.sqrt((self._opening_spread + _REST**2) * (self._level_spread + 0.01))
        return min(self.odds, _SURE) + _VOICE + _SYNC * correlation - _IDLE * self._idle

    def _compare(self, opening: float, voice: Voice, elapsed: float) -> None:
        quick, slow = 1 - math.exp(-elapsed / _MEAN_S), 1 - math.exp(-elapsed / _SYNC_S)
        opened, louder = opening - self._opening, voice.level - self._level
        self._opening += quick * opened
        self._level += quick * louder
        products = [opened * louder]
        for was_opened, was_louder in islice(self._past, int(_LONGEST_LAG_S / elapsed + 0.2)):
            products += was_opened * louder, opened * was_louder
        self._past.appendleft((opened, louder))
        means = chain(self._together, repeat(0.0))
        self._together = [mean + slow * (product - mean) for product, mean in zip(products, means, strict=False)]
        self._opening_spread += slow * (opened * opened - self._opening_spread)
        self._level_spread += slow * (louder * louder - self._level_spread)
        self._idle += slow * ((self.odds > 0 and not voice.speaking) - self._idle)


def speakers(mouths: list[Mouth], voice: Voice) -> list[bool]:
    """Which of a frame's mouths are talking."""
    if voice.speaking is None:
        return [mouth.moving for mouth in mouths]
    if not voice.speaking:
        return [False] * len(mouths)
    claims = [mouth.claim for mouth in mouths]
    least = max(max(claims, default=0) - _RIVAL, 0)
    return [claim > least for claim in claims]
