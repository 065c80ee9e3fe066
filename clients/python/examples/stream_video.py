"""Sends a recording to a mien server, and prints who did what.

Usage: python stream_video.py meeting.mp4 [http://localhost:8000]. A key is read from MIEN_API_KEY.
"""

import os
import sys
from pathlib import Path

from mien_client import Client, FrameResult, MienError, Summary


def main(path: str, url: str = "http://localhost:8000") -> None:
    with Client(url, os.environ.get("MIEN_API_KEY")) as client:
        for message in client.analyze_video(Path(path)):
            if isinstance(message, Summary):
                print_summary(message)
            elif isinstance(message, FrameResult):
                for event in message.events:
                    print(f"{event.time:8.2f} s  #{event.track} {event.type}")


def print_summary(summary: Summary) -> None:
    print(f"\n{summary.duration_s:.1f} s of video\nPerson  Present   Facing  Talking  Nods  Shakes  Mostly")
    for person in summary.people:
        totals = person.present_s, person.facing_s, person.talking_s
        times = "".join(f"{'?':>9}" if seconds is None else f"{seconds:7.1f} s" for seconds in totals)
        nods, shakes = ("?" if count is None else count for count in (person.nods, person.shakes))
        expressions = person.expression_s or {"": 0}
        mostly = max(expressions, key=lambda name: expressions[name])
        print(f"#{person.track:<5}{times}{nods:>6}{shakes:>8}  {mostly}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except (MienError, OSError) as error:
        sys.exit(str(error))
