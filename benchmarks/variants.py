"""What each model, optimiser, detector, extra field and view costs on a 640×480 still."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import cv2
from footage import stills
from mien import Analyzer
from mien.pipeline.options import Optimizer, View
from mien.pipeline.outputs import DEFAULT_FIELDS
from stopwatch import milliseconds


def main() -> None:
    cv2.setNumThreads(1)
    default, pictures = Analyzer(device="cpu"), stills(50)
    jobs: dict[str, Callable] = {
        "The default": default.analyze,
        "`model=2.5d`": Analyzer("2.5d", "cpu").analyze,
        **{f"`optimizer={name}`": partial(default.analyze, optimizer=name) for name in get_args(Optimizer)[1:]},
        "`detector=cascade`": partial(default.analyze, detector="cascade"),
        **{
            f"With `{name}`": partial(default.analyze, fields=[*DEFAULT_FIELDS, name])
            for name in ("landmarks_3d", "fit")
        },
        **{f"`view={name}`": partial(default.render, view=name) for name in get_args(View)},
    }
    print("| Work | ms |\n| --- | --- |")
    for title, job in jobs.items():
        print(f"| {title} | {milliseconds(lambda job=job: list(map(job, pictures)), 3) / len(pictures):.1f} |")


if __name__ == "__main__":
    main()
