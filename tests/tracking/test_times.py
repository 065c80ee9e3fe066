import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from mien.api.arrivals import Arrivals
from support import placed, portrait

FACE, EMPTY = placed(portrait(), size=(352, 288)), np.full((288, 352, 3), 110, np.uint8)
EPOCH = 1.8e9
STEPS = np.arange(50) / 25

TIMES = {
    "a frame every 3 s": (np.arange(6) * 3, 15),
    "a frame every 20 s": (np.arange(4) * 20, 60),
    "neighbours swapped": (STEPS.reshape(-1, 2)[:, ::-1].ravel(), 1.96),
    "in the order of decoding": ((np.arange(48).reshape(-1, 3)[:, [2, 0, 1]].ravel()) / 25, 1.88),
    "a zero among epoch times": (np.where(np.arange(50) == 20, 0, EPOCH + STEPS), 1.96),
    "a zero before epoch times": (np.r_[0, EPOCH + STEPS[1:]], 1.96),
    "a zero ten minutes in": (np.where(np.arange(50) == 20, 0, 600 + STEPS), 1.96),
    "constant": (np.full(50, 7.0), 1.96),
    "whole seconds": (np.floor(np.arange(51) / 25), 2),
    "a loop": (np.tile(STEPS, 3), 5.96),
}


@pytest.mark.parametrize("name", TIMES)
def test_odd_times_give_one_stay_of_the_right_length(analyzer, name):
    (times, seconds), stream = TIMES[name], analyzer.stream()
    assert [event.type for time in times for event in stream.push(FACE, time).events] == ["enter"]
    summary = stream.summary()
    assert [summary.duration_s, *(each.present_s for each in summary.people)] == pytest.approx([seconds] * 2, abs=0.09)


def test_a_gap_counts_for_nobody(analyzer):
    stream = analyzer.stream()
    for time in 0, *(5 + STEPS), *(12 + STEPS):
        stream.push(FACE, time)
    assert [person.present_s for person in stream.summary().people] == [pytest.approx(3.92, abs=0.09)]


def test_a_newcomer_is_found_while_the_time_stands_still(analyzer):
    stream = analyzer.stream()
    assert [stream.push(frame, 0) for frame in [EMPTY] * 3 + [FACE] * 15][-1].faces


def test_milliseconds_give_one_person_or_are_named(analyzer):
    stream = analyzer.stream()
    assert {face.track for time in 1000 * STEPS for face in stream.push(FACE, time).faces} == {1}
    with pytest.raises(MienError, match="milliseconds"):
        stream.push(FACE, 1000 * EPOCH)


@given(st.integers(2, 60), st.floats(0.2, 1.5))
def test_steady_bursts_come_to_be_evenly_spread_and_near_their_arrival(count, period):
    arrivals, came = Arrivals(25), [burst * period + step * 1e-4 for burst in range(30) for step in range(count)]
    times = np.array([arrivals.time_of(arrival) for arrival in came])
    assert np.all(np.diff(times) > 0)
    assert np.all((times >= came) & (times < np.add(came, 3)))
    if period / count <= 0.2:
        assert np.median(np.diff(times)[-5 * count :]) == pytest.approx(period / count, rel=0.1)
