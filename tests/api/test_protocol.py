"""Any sequence of messages gets the answers that the protocol promises."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from support import encode, placed, portrait

PICTURES = [encode(portrait()), encode(placed(portrait(), x=30, size=(400, 300))), encode(portrait()[:1, :1])]
SUMMARY, RESET = '{"type": "summary"}', '{"type": "reset"}'

images = st.sampled_from([*PICTURES, PICTURES[0][:2000]]) | st.binary(max_size=30)
times = st.none() | st.floats(0, 20) | st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(["soon", [1]])
others = st.sampled_from([SUMMARY, RESET, "[]", '{"type": {}}', '{"image": ""}']) | st.text(max_size=9)
# A frame is a pair of its image and its time.
messages = st.lists(st.tuples(images, times) | st.tuples(images, st.none()) | others, max_size=14)


def on_the_wire(message):
    if isinstance(message, str):
        return message
    image, time = message
    return (
        image
        if time is None
        else json.dumps({"type": "frame", "image": base64.b64encode(image).decode(), "time": time})
    )


def replies(server, mode, messages):
    """Sends without waiting, and ends with a summary, so that the last reply is known."""
    with server.stream(f"mode={mode}") as socket, ThreadPoolExecutor(1) as sender:
        sender.map(socket.send, map(on_the_wire, [*messages, SUMMARY]))
        summaries = messages.count(SUMMARY) + 1
        while summaries:
            reply = json.loads(socket.recv(60), parse_constant=int)  # which refuses NaN
            summaries -= reply["type"] == "summary"
            yield {name: part for name, part in reply.items() if name != "elapsed_ms"}


@given(messages)
def test_every_mode_answers_everything_in_order_as_the_library_does(server, analyzer, messages):
    stream, expected, number = analyzer.stream(), [], 0
    for message in [*messages, SUMMARY]:
        if message == RESET:
            stream.reset()
        elif isinstance(message, str):
            expected.append(stream.summary().to_dict() if message == SUMMARY else ("malformed_request", None))
        else:
            try:
                expected.append(stream.push(*message).to_dict())
                del expected[-1]["elapsed_ms"]
            except MienError as error:
                expected.append((error.code, number))
            number += 1
    answers = replies(server, "every", messages)
    assert [(reply["code"], reply["frame"]) if "code" in reply else reply for reply in answers] == expected


@given(messages)
def test_live_mode_answers_the_last_frame_and_counts_each_one_it_skips(server, messages):
    sent, answers = sum(isinstance(message, tuple) for message in messages), list(replies(server, "live", messages))
    frames = [reply for reply in answers if reply.get("frame") is not None]
    numbers = [reply["frame"] for reply in frames]
    assert numbers == sorted(set(numbers))
    assert max(numbers, default=-1) == sent - 1
    assert all(reply["dropped"] == reply["frame"] - rank for rank, reply in enumerate(frames) if "dropped" in reply)
    assert len(answers) - len(frames) == len(messages) - sent - messages.count(RESET) + 1
    assert all(reply["status"] < 500 for reply in answers if reply["type"] == "error")
