"""Blinks and looking, from given readings of the eyes at 25 frames a second."""

from math import nan

import pytest
from mien.tracking.eyes import Eyes

OPEN, SHUT, HIDDEN = [1, 1], [0, 0], [nan, nan]


@pytest.mark.parametrize(
    ("between", "blinks"),
    [([SHUT] * 3, 1), ([[0.6, 0]], 1), ([[0, nan]] * 3, 1), ([[1, 0]] * 3, 0), ([SHUT] * 25, 0), ([HIDDEN] * 3, 0)],
    ids=["a blink", "a quick one", "in profile", "a wink", "a long look down", "a hand"],
)
def test_what_counts_as_a_blink(between, blinks):
    eyes = Eyes()
    assert sum(eyes.watch(frame / 25, each, HIDDEN) for frame, each in enumerate([OPEN, *between, OPEN])) == blinks


def test_narrow_eyes_that_waver_do_not_blink():
    eyes = Eyes()
    assert not any(eyes.watch(frame / 25, [0.45 + frame % 2 / 10] * 2, HIDDEN) for frame in range(50))


@pytest.mark.parametrize(
    ("gaze", "looking"), [([0, 0], True), ([10, -18], True), ([0, -35], False), ([30, 0], False), ([0, 25], False)]
)
def test_a_screen_is_looked_at_and_a_phone_is_not(gaze, looking):
    eyes = Eyes()
    eyes.watch(0, OPEN, gaze)
    assert eyes.looking is looking


@pytest.mark.parametrize(("openness", "later"), [(SHUT, False), (HIDDEN, None)])
def test_looking_outlasts_a_blink_and_no_more(openness, later):
    eyes = Eyes()
    eyes.watch(0, OPEN, [0, 0])
    eyes.watch(0.3, openness, HIDDEN)
    assert eyes.looking is True
    eyes.watch(1, openness, HIDDEN)
    assert eyes.looking is later
