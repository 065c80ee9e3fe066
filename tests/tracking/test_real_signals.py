"""Blinks and nods of real people. The frames named here were model-labelled, from contact sheets of the clips."""

from itertools import groupby, islice

import av
import pytest
from support import SHARED, needs_shared

pytestmark = needs_shared

# The first and last frame of each.
BLINKS = {
    "talking.mpg": [(26, 29), (43, 46), (72, 73)],
    "heads/mute-1.mp4": [(64, 67)],
    "heads/mute-5.mp4": [(94, 97), (186, 187)],
    "heads/speech-1.mp4": [(111, 114)],
    "heads/speech-2.mp4": [],
}
# In these frames of `webcam-turning.mp4` he lowers his head, raises it far and comes back, which takes three seconds.
BOW = 545, 638


def play(analyzer, clip, frames=(None,), speed=1):
    """Each frame's result, and the one person's summary."""
    stream = analyzer.stream()
    with av.open(SHARED / "data/video" / clip) as video:
        chosen = islice(video.decode(video=0), *frames)
        results = [stream.push(frame.to_ndarray(format="rgb24"), time=frame.time / speed) for frame in chosen]
    (person,) = stream.summary().people
    return results, person


@pytest.mark.parametrize("clip", BLINKS)
def test_each_blink_is_seen_and_no_other(analyzer, clip):
    results, _ = play(analyzer, clip)
    runs = groupby(range(len(results)), lambda frame: results[frame].faces[0].signals.eyes_open)
    blinks = [list(frames) for eyes_open, frames in runs if not eyes_open]
    assert [(frames[0], frames[-1]) for frames in blinks] == [pytest.approx(blink, abs=2) for blink in BLINKS[clip]]


def test_a_speakers_head_movement_is_no_nod(analyzer):
    """His chin rises until frame 10, and is down again at 20."""
    results, person = play(analyzer, "heads/speech-2.mp4", frames=(40,))
    assert all(event.type != "nod" for result in results for event in result.events)
    assert (person.nods, person.shakes) == (0, 0)


@pytest.mark.parametrize(("speed", "nods"), [(1, 0), (4, 1)])
def test_a_slow_bow_is_a_nod_only_when_played_quickly(analyzer, speed, nods):
    _, person = play(analyzer, "webcam-turning.mp4", BOW, speed)
    assert (person.nods, person.shakes) == (nods, 0)


@pytest.mark.parametrize("clip", ["heads/mute-5.mp4", "heads/speech-1.mp4", "talking.mpg", "heads/mute-1.mp4"])
def test_somebody_who_blinks_with_a_level_head_does_not_nod(analyzer, clip):
    _, person = play(analyzer, clip)
    assert person.nods == 0


@pytest.mark.parametrize("clip", ["heads/mute-1.mp4", "heads/mute-5.mp4", "heads/speech-1.mp4"])
def test_blinks_are_events_and_are_counted(analyzer, clip):
    results, person = play(analyzer, clip)
    ends = [result.frame for result in results for event in result.events if event.type == "blink"]
    assert ends == pytest.approx([last + 1 for _, last in BLINKS[clip]], abs=2)
    assert person.blinks == len(ends)


def test_talking_is_found_at_five_frames_a_second(analyzer):
    _, person = play(analyzer, "../../inputs/hard/five-fps.mp4")
    assert person.talking_s == pytest.approx(8.6, rel=0.25)
    assert len(person.turns) == 5
