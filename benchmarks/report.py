"""The size of an hour's report with 25 people, and its cost over the analysis, in CPU time.

Some minutes of a 720p gallery of clips are analysed, and are then repeated to fill the hour.
"""

from pathlib import Path
from time import process_time

import numpy as np
import typer
from footage import DATA, clip, cover
from mien import Analyzer
from mien.reports.meeting import Meeting
from mien.reports.notes import NoteTaker
from mien.reports.report import write_report
from threadpoolctl import threadpool_limits

HOUR_S, FPS, SIDE = 3600, 10, 5


def main(minutes: float = 3, save: Path | None = None) -> None:
    threadpool_limits(1)
    names = [f"heads/{path.name}" for path in sorted(DATA.folder.glob("video/heads/*.mp4"))]
    clips = [[cover(rgb, 256, 144) for rgb in clip(name, 250)[::3]] for name in [*names, "webcam-turning.mp4"]]
    loops = [frames + frames[::-1] for frames in clips]
    analyzer = Analyzer()
    analyzer.warm_up()

    # Timed inside the one run, since two runs differ by more than the notes cost.
    take, noting, total, notes = NoteTaker.take, 0.0, 0.0, []

    def timed(*arguments):
        nonlocal noting
        began, taken = process_time(), take(*arguments)
        noting += process_time() - began
        return taken

    NoteTaker.take = timed
    stream = analyzer.stream(FPS, notes=True)
    for step in range(round(60 * minutes * FPS)):
        tiles = [(loop := loops[tile % len(loops)])[(step + 17 * tile) % len(loop)] for tile in range(SIDE**2)]
        frame = np.vstack([np.hstack(tiles[row * SIDE :][:SIDE]) for row in range(SIDE)])
        began = process_time()
        notes += stream.push(frame).notes or ()
        total += process_time() - began

    offsets, summary = np.arange(0, HOUR_S, 60 * minutes).tolist(), stream.summary().to_dict()
    for person in summary["people"]:
        turns = [[offset + time for time in turn] for offset in offsets for turn in person.get("turns", [])]
        person |= {name: len(offsets) * person[name] for name in person.keys() & {"present_s", "facing_s", "talking_s"}}
        person |= {"turns": turns[:500], "last_seen_s": offsets[-1] + person["last_seen_s"]}
    notes = [note._replace(time=offset + note.time) for offset in offsets for note in notes]
    began = process_time()
    html = write_report(Meeting("An hour", summary | {"duration_s": HOUR_S}, notes)).encode()
    writing, analysis, noting = process_time() - began, len(offsets) * (total - noting), len(offsets) * noting
    print(f"{len(summary['people'])} people and {len(notes):,} notes make {len(html) / 1e6:.2f} MB.")
    print(f"Analysis {analysis:.0f} s, notes {noting:.1f} s, writing {writing:.2f} s: ", end="")
    print(f"{(noting + writing) / analysis:.1%} more.")
    if save:
        save.write_bytes(html)


if __name__ == "__main__":
    typer.run(main)
