"""Streams a video file to a mien server, and prints who did what.

Usage: python stream_video.py meeting.mp4 [http://localhost:8000]. A key is read from MIEN_API_KEY.
"""

import os
import sys

import cv2
from mien_client import Client, MienError, Summary


def main(path: str, url: str = "http://localhost:8000") -> None:
    video = cv2.VideoCapture(path)
    if not video.isOpened():
        sys.exit(f"Cannot read {path} as a video.")
    with Client(url, os.environ.get("MIEN_API_KEY")) as client, client.stream() as stream:
        while (read := video.read())[0]:
            jpeg = cv2.imencode(".jpg", read[1])[1].tobytes()
            for event in stream.push(jpeg, time=video.get(cv2.CAP_PROP_POS_MSEC) / 1000).events:
                print(f"{event.time:8.2f} s  #{event.track} {event.type}")
        last = stream.summary()
    for summary in *stream.earlier, last:
        print_summary(summary)


def print_summary(summary: Summary) -> None:
    print(f"\n{summary.duration_s:.1f} s of video\nPerson  Present   Facing  Talking  Nods  Shakes  Mostly")
    for person in summary.people:
        times = "".join(f"{seconds:7.1f} s" for seconds in (person.present_s, person.facing_s, person.talking_s))
        expressions = person.expression_s or {"": 0}
        mostly = max(expressions, key=lambda name: expressions[name])
        print(f"#{person.track:<5}{times}{person.nods:6}{person.shakes:8}  {mostly}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except MienError as error:
        sys.exit(error.detail)
