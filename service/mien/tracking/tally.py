"""One person's totals, and the summary's people. Times are seconds on the stream's clock."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from mien.results import Person, Signals
from mien.tracking.voice import Soundtrack

# A face that has not changed for this long is a picture, or a frozen video.
_STILL_S = 7.0
# A shorter pause does not end a turn. Past the limit, the turns with the shortest pause between them become one.
_PAUSE_S, MOST_TURNS = 0.5, 500

Amount = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
Turn = Annotated[list[Amount], Field(min_length=2, max_length=2)]
Attention = Literal["facing", "looking"]
Gesture = Literal["nod", "shake", "blink"]
Measure = Attention | Gesture | Literal["talking", "expression"]


@dataclass
class Speech:
    seconds: Amount = 0.0
    turns: Annotated[list[Turn], Field(max_length=MOST_TURNS)] = field(default_factory=list)

    def add(self, start: float, end: float) -> None:
        self.seconds += end - start
        self._extend(start, end)

    def joined(self, other: "Speech") -> "Speech":
        both = Speech(self.seconds + other.seconds)
        for start, end in sorted(self.turns + other.turns):
            both._extend(start, end)
        return both

    def _extend(self, start: float, end: float) -> None:
        turns = self.turns
        if turns and start - turns[-1][1] < _PAUSE_S:
            turns[-1][1] = max(turns[-1][1], end)
            return
        turns.append([start, end])
        if len(turns) > MOST_TURNS:
            index = min(range(MOST_TURNS), key=lambda index: turns[index + 1][0] - turns[index][1])
            turns[index][1] = turns.pop(index + 1)[1]


@dataclass
class Tally:
    """All that the summary needs of a person but gender and age. It is plain data, which a client may hand back."""

    first_seen_s: Amount
    last_seen_s: Amount
    present_s: Amount = 0.0
    measured_s: dict[Measure, Amount] = field(default_factory=dict)  # how long each could be told
    attention_s: dict[Attention, Amount] = field(default_factory=dict)
    gestures: dict[Gesture, Annotated[int, Field(ge=0, le=10**12)]] = field(default_factory=dict)
    expression_s: Annotated[dict[Annotated[str, Field(max_length=200)], Amount], Field(max_length=256)] = field(
        default_factory=dict
    )
    speech: Speech = field(default_factory=Speech)
    mouthed: Speech = field(default_factory=Speech)  # under a soundtrack that had been silent so far
    alive: bool = False
    still_s: Amount = 0.0  # since the face last changed
    pending_s: dict[Attention, Amount] = field(default_factory=dict)  # of that time; void if it lasts

    @property
    def lifeless(self) -> bool:
        """Whether what is shown now is a picture, or a frozen video."""
        return self.still_s >= _STILL_S

    def see(self, time: float, seconds: float, expression: str | None) -> None:
        """Count a frame, which stands for the `seconds` before `time`."""
        self.last_seen_s = time
        self.present_s += seconds
        if expression is not None:
            self.measure(["expression"], seconds)
            self.expression_s[expression] = self.expression_s.get(expression, 0) + seconds

    def measure(self, names: Iterable[Measure], seconds: float) -> None:
        for name in names:
            self.measured_s[name] = self.measured_s.get(name, 0) + seconds

    def stir(self) -> None:
        """The face has moved as a living one does."""
        _add(self.attention_s, self.pending_s)
        self.alive, self.still_s, self.pending_s = True, 0.0, {}

    def rest(self, seconds: float, frozen: bool) -> None:
        """It has not. Of somebody who was alive, a video that is `frozen` is known sooner than a picture."""
        self.still_s = max(self.still_s + seconds, _STILL_S * (frozen and self.alive))
        if self.lifeless:
            self.pending_s = {}

    def count(self, seconds: float, signals: Signals, gestures: Iterable[Gesture], muted: bool) -> None:
        """What the person did in the frame that was seen last."""
        if signals.facing:
            self.pending_s["facing"] = self.pending_s.get("facing", 0) + seconds
        if signals.looking:
            self.pending_s["looking"] = self.pending_s.get("looking", 0) + seconds
        if signals.talking and seconds:
            (self.mouthed if muted else self.speech).add(max(self.last_seen_s - seconds, 0), self.last_seen_s)
        for gesture in gestures:
            self.gestures[gesture] = self.gestures.get(gesture, 0) + 1

    def absorb(self, other: "Tally") -> None:
        """Take in another track of the same person."""
        earlier, later = sorted((self, other), key=lambda tally: tally.last_seen_s)
        self.first_seen_s, self.last_seen_s = min(self.first_seen_s, other.first_seen_s), later.last_seen_s
        self.present_s += other.present_s
        for name in "measured_s", "attention_s", "gestures", "expression_s":
            _add(getattr(self, name), getattr(other, name))
        self.speech, self.mouthed = self.speech.joined(other.speech), self.mouthed.joined(other.mouthed)
        self.alive |= other.alive
        if self.alive:
            _add(self.attention_s, earlier.pending_s)
            self.still_s, self.pending_s = later.still_s, dict(later.pending_s)
        else:
            _add(self.pending_s, other.pending_s)
            self.rest(other.still_s, frozen=False)


def people(tallies: Mapping[int, Tally], soundtrack: Soundtrack) -> list[Person]:
    """By track, without gender and age."""
    persons = [_person(track, tally, soundtrack) for track, tally in sorted(tallies.items())]
    everybody = sum(person.talking_s or 0 for person in persons)
    for person in persons:
        if person.talking_s is not None:
            person.talk_share = person.talking_s / everybody if everybody else 0.0
    return persons


def _person(track: int, tally: Tally, soundtrack: Soundtrack) -> Person:
    def known(name: Measure, total: Any) -> Any:
        """That something never happened can be said only by having watched for most of the time."""
        measured = tally.measured_s.get(name)
        return total if measured is not None and (total or 2 * measured >= tally.present_s) else None

    def attention(name: Attention) -> float | None:
        return known(name, tally.attention_s.get(name, 0.0) + tally.pending_s.get(name, 0.0))

    def count(name: Gesture) -> int | None:
        return known(name, 0 if picture else tally.gestures.get(name, 0))

    picture = False if tally.alive else tally.lifeless or None
    speech = Speech() if picture else tally.speech.joined(Speech() if soundtrack.audible else tally.mouthed)
    talking_s = known("talking", speech.seconds)
    return Person(
        track,
        tally.present_s,
        facing_s=attention("facing"),
        talking_s=talking_s,
        nods=count("nod"),
        shakes=count("shake"),
        expression_s=known("expression", dict(tally.expression_s)),
        first_seen_s=tally.first_seen_s,
        last_seen_s=tally.last_seen_s,
        looking_s=attention("looking"),
        turns=None if talking_s is None else speech.turns,
        blinks=count("blink"),
        picture=picture,
    )


def _add(totals: dict[Any, Any], more: dict[Any, Any]) -> None:
    for name, amount in more.items():
        totals[name] = totals.get(name, 0) + amount
