"""What a stream hands its client, so that another connection can go on with the same people.

It comes back from outside, so every value is bounded like any other input.
"""

from base64 import b64decode, b64encode
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from mien.classifiers.colours import COLOURS
from mien.geometry import Array
from mien.pipeline.model import Model
from mien.tracking.gallery import MOST_VIEWS, Views
from mien.tracking.smoothing import RunningDecisions
from mien.tracking.tally import Tally
from mien.tracking.track import Track
from mien.tracking.voice import Soundtrack

MOST_PEOPLE = 2000

_Number = Annotated[int, Field(ge=1, le=10**9)]
_Seconds = Annotated[float, Field(ge=0, le=1e11)]
_Pixels = Annotated[int, Field(ge=1, le=10**5)]
_Bounded = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    def packed(self) -> str:
        """Clients are to keep it, not read it."""
        return b64encode(self.model_dump_json().encode()).decode()

    @classmethod
    def unpacked(cls, text: str) -> Self:
        return cls.model_validate_json(b64decode(text, validate=True))


class SavedStream(_Saved):
    model: str = Field(max_length=300)
    now: _Seconds
    time: float = Field(ge=-1e11, le=1e11)  # of the last frame, as it gave it
    step: float = Field(gt=0, le=1e5)
    size: tuple[_Pixels, _Pixels] | None
    last_track: int = Field(ge=0, le=10**9)
    soundtrack: Soundtrack


class SavedTrack(_Saved):
    number: _Number
    tally: Tally
    decisions: dict[str, Annotated[list[_Bounded], Field(max_length=10_000)]] = Field(max_length=1000)
    looks: float = Field(ge=0, le=1e9)
    affine: tuple[tuple[_Bounded, _Bounded, _Bounded], tuple[_Bounded, _Bounded, _Bounded]]
    seen_at: _Seconds
    present: bool
    seen_with: list[_Number] = Field(max_length=4 * MOST_PEOPLE)
    score: float = Field(ge=0, le=1)
    prominence: _Seconds
    views: str = Field(max_length=100_000)

    @classmethod
    def of(cls, track: Track, views: Views) -> Self:
        return cls.model_construct(
            number=track.number,
            tally=track.tally,
            decisions={name: mean.tolist() for name, mean in track.decisions.means.items()},
            looks=track.decisions.looks,
            affine=tuple(map(tuple, track.affine.tolist())),
            seen_at=track.seen_at,
            present=track.present,
            seen_with=sorted(track.seen_with)[-4 * MOST_PEOPLE :],
            score=track.score,
            prominence=track.prominence,
            views=_pack_views(views),
        )

    def restored(self, model: Model, classifiers: list[str], now: float) -> tuple[Track, Views]:
        decisions = RunningDecisions(classifiers, self.number)
        decisions.means = {name: np.array(self.decisions[name], "f4") for name in classifiers if name in self.decisions}
        decisions.looks = self.looks
        if any(len(mean) != model.classifiers.lengths[name] for name, mean in decisions.means.items()):
            raise ValueError("its labels are those of another model")
        if "expression" not in classifiers:
            self.tally.measured_s.pop("expression", None)
            self.tally.expression_s.clear()
        affine, labels = np.array(self.affine, np.float32), model.classifiers.read(decisions.means)
        track = Track(self.number, self.tally, decisions, affine, min(self.seen_at, now), self.present)
        track.seen_with, track.prominence, track.labels = set(self.seen_with), self.prominence, labels
        track.score = self.score
        if track.side < 1e-3:
            raise ValueError("a face has no size")
        return track, _unpack_views(self.views, model.embedding_lengths)


def _pack_views(views: Views) -> str:
    """A byte for each number."""
    vectors = np.round(127 * np.hstack([views.embeddings, views.appearances])).astype(np.int8).view(np.uint8)
    rows = np.hstack([vectors, views.colours.reshape(len(vectors), -1), views.turns[:, None]])
    return b64encode(rows.tobytes()).decode()


def _unpack_views(text: str, lengths: tuple[int, int]) -> Views:
    ends = np.cumsum([*lengths, np.prod(COLOURS), 1])
    rows = np.frombuffer(b64decode(text, validate=True), np.uint8).reshape(-1, ends[-1])
    if not 0 < len(rows) <= MOST_VIEWS:
        raise ValueError("a person has no view, or too many")
    embeddings, appearances, colours, turns = np.split(rows, ends[:-1], axis=1)
    return Views(_unit(embeddings), _unit(appearances), colours.reshape(-1, *COLOURS), turns[:, 0])


def _unit(rows: Array) -> Array:
    vectors = rows.view(np.int8).astype(np.float32)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
