"""The GPU against one CPU core: a batch of 1,024 faces, and a single image. It needs no package but the core's."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np
from mien import Analyzer
from mien.classifiers.attributes import ATTRIBUTES
from mien.imaging.decode import load_picture, load_rgb
from stopwatch import milliseconds

SIDE = 32


def main() -> None:
    cv2.setNumThreads(1)
    cpu, gpu = Analyzer(device="cpu"), Analyzer(device="cuda")
    photo = load_rgb(Path(__file__).parents[1] / "examples/astronaut.jpg")
    crowd = load_picture(np.tile(photo[36:196, 75:235], (SIDE, SIDE, 1)))
    corners = 160 * np.indices((SIDE, SIDE)).reshape(2, -1).T
    boxes = np.hstack([corners + 30, np.full_like(corners, 100)])
    starts = cpu.model.finder.start(crowd, cpu.model.finder.start.affines(boxes))

    def fit(analyzer: Analyzer) -> None:
        analyzer.model.fitter(crowd, starts)

    def fit_and_classify(analyzer: Analyzer) -> None:
        analyzer.model.describe(crowd, analyzer.model.fit(crowd, starts), ATTRIBUTES)

    def analyse(analyzer: Analyzer) -> None:
        analyzer.analyze(still)

    still = np.pad(photo, [(96, 96), (160, 160), (0, 0)], "edge")
    print(f"The networks' device is {gpu.model.backend.networks_device}. Cropping and transfers are counted.\n")
    print("| Work | CPU core | GPU | Ratio |\n| --- | --- | --- | --- |")
    for title, job, repeats in (
        (f"Fit {SIDE**2:,} faces", fit, 5),
        (f"Fit and classify {SIDE**2:,} faces", fit_and_classify, 5),
        ("640×480 still", analyse, 200),
    ):
        slow, fast = (milliseconds(partial(job, analyzer), repeats) for analyzer in (cpu, gpu))
        print(f"| {title} | {slow:.2f} ms | {fast:.2f} ms | {slow / fast:.1f}× |")


if __name__ == "__main__":
    main()
