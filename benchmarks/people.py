"""Whether one person is one track, and two are never one, in the calls of `calls.py`."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from time import process_time

import calls
import cv2
import numpy as np
import psutil
import typer
from footage import DATA
from mien import Analyzer
from mien.imaging.decode import load_rgb

CALLS = {
    "16 people in speaker view": (calls.speaker_view, 5),
    "A reflowing gallery of 9, and thumbnails": (calls.reflowing, 5),
    "A cut between strangers": (calls.cut, 100),
    "Back after 15 s at 30° or 45°": (calls.coming_back, 10),
}


def judge(analyzer: Analyzer, frames: Iterable[calls.Frame]) -> Counter[str]:
    """After merges: how many people share a track with somebody else, and how many have several."""
    stream, shown = analyzer.stream(calls.FPS, fields="box"), defaultdict[int, set[int]](set)
    due = found = 0
    for rgb, tiles in frames:
        result = stream.push(rgb)
        for event in result.events:
            if event.type == "merge":
                shown[event.track] |= shown.pop(event.was, set())
        due += len(tiles)
        for face in result.faces:
            x, y = face.box.x + face.box.width / 2, face.box.y + face.box.height / 2
            owners = [tile.person for tile in tiles if 0 <= x - tile.x < tile.width and 0 <= y - tile.y < tile.height]
            shown[face.track].update(owners)
            found += len(owners)
    tracks = Counter(person for people in shown.values() for person in people)
    merged = sum(len(people) - 1 for people in shown.values() if people)
    return Counter(people=len(tracks), merged=merged, split=sum(n > 1 for n in tracks.values()), due=due, found=found)


def crowd(analyzer: Analyzer) -> None:
    """A stream that shows a thousand people of `lfw`, for half a second each."""
    people = {sample.person: sample for sample in DATA.load("train", "lfw")}
    stream, process = analyzer.stream(calls.FPS), psutil.Process()
    print("\n| People so far | Tracks | CPU ms a frame | Process, MB |\n" + "| --- " * 4 + "|")
    spent = []
    for count, sample in enumerate(islice(people.values(), 1000), 1):
        for rgb, _ in calls.alone(count, [load_rgb(sample.encoded)], 0.5, 0.6):
            began = process_time()
            stream.push(rgb)
            spent.append(process_time() - began)
        if count in (100, 500, 1000):
            tracks, megabytes = len(stream.summary().people), process.memory_info().rss / 1e6
            print(f"| {count} | {tracks} | {1000 * np.mean(spent[-250:]):.2f} | {megabytes:.0f} |")


def main(tuning: bool = False, model: str = "default") -> None:
    cv2.setNumThreads(1)
    analyzer = Analyzer(model, "cpu")
    print("| Call | Calls | People | Merged | Split | Most split in a call | Faces reported |\n" + "| --- " * 7 + "|")
    for title, (call, count) in CALLS.items():
        each = [judge(analyzer, call(np.random.default_rng(seed), not tuning)) for seed in range(count)]
        total, worst = sum(each, Counter[str]()), max(counts["split"] for counts in each)
        counts = " | ".join(str(total[name]) for name in ("people", "merged", "split"))
        print(f"| {title} | {count} | {counts} | {worst} | {total['found'] / total['due']:.1%} |")
    crowd(analyzer)


if __name__ == "__main__":
    typer.run(main)
