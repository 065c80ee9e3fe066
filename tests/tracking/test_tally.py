"""A person's totals: joined, handed back, and bounded."""

from dataclasses import asdict

import orjson
import pytest
from mien.results import Signals
from mien.tracking.tally import Tally, people
from mien.tracking.voice import Soundtrack
from pydantic import TypeAdapter, ValidationError

TALLY = TypeAdapter(Tally)


def tally_of(start, end, talking=(), alive=True, muted=False):
    """A frame for each tenth of a second, of somebody who faces the camera."""
    tally = Tally(start, start)
    for tenth in range(10 * start + 1, 10 * end + 1):
        tally.see(tenth / 10, 0.1, "smile")
        tally.stir() if alive else tally.rest(0.1, frozen=False)
        tally.measure(["facing", "talking"], 0.1)
        talks = any(a < tenth / 10 <= b for a, b in talking)
        tally.count(0.1, Signals(not tally.lifeless, talks), [], muted)
    return tally


def person_of(tally, audible=False):
    return people({1: tally}, Soundtrack(audible))[0].to_dict()


def test_two_tracks_add_up_to_the_whole_in_either_order():
    whole = person_of(tally_of(2, 12, [(3, 4), (6, 9)]))
    assert (whole["turns"], whole["first_seen_s"], whole["last_seen_s"]) == ([[3, 4], [6, 9]], 2, 12)
    for order in 1, -1:
        first, second = [tally_of(2, 7, [(3, 4), (6, 7)]), tally_of(7, 12, [(7, 9)])][::order]
        first.absorb(second)
        assert person_of(first) == whole


def test_a_picture_that_is_shown_twice_briefly_is_known_by_both():
    tally = tally_of(0, 4, alive=False)
    assert "picture" not in person_of(tally)
    tally.absorb(tally_of(20, 24, alive=False))
    assert (person_of(tally)["picture"], person_of(tally)["facing_s"]) == (True, 0)


def test_a_picture_that_turns_out_to_be_somebodys_adds_no_facing():
    tally = tally_of(0, 10, alive=False)
    tally.absorb(tally_of(10, 13))
    assert (person_of(tally)["picture"], person_of(tally)["facing_s"]) == (False, 3)


def test_mouthing_in_silence_counts_only_if_there_never_is_a_sound():
    tally = tally_of(0, 5, [(1, 3)], muted=True)
    assert [person_of(tally, audible)["talking_s"] for audible in (False, True)] == [2, 0]


def test_a_long_meeting_keeps_its_total_in_a_small_tally_that_can_be_handed_back():
    tally = tally_of(0, 1)
    for turn in range(1, 2001):
        tally.speech.add(10 * turn, 10 * turn + 2)
    text = orjson.dumps(asdict(tally))
    assert len(text) < 20_000
    assert TALLY.validate_json(text) == tally
    person = person_of(tally)
    assert (person["talking_s"], person["turns"][0][0], person["turns"][-1][1]) == (4000, 10, 20_002)


@pytest.mark.parametrize(
    "fault",
    [{"present_s": -1}, {"still_s": float("nan")}, {"gestures": {"wave": 1}}, {"speech": {"turns": [[1]]}}],
    ids=str,
)
def test_a_tally_that_is_handed_back_is_checked(fault):
    with pytest.raises(ValidationError):
        TALLY.validate_python(asdict(tally_of(0, 1)) | fault)
