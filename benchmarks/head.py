"""The 2.5D paper's experiment (4.2): finding the yaw of synthesised faces, given only the limits of their pose."""

import tracemalloc
from collections.abc import Callable
from time import process_time

import cv2
import numpy as np
from mien.aam.synthesis import render
from mien.bundle import Bundle
from mien.geometry import Array, square_affine
from mien.imaging.mesh import warp_mesh
from mien.imaging.pyramid import Pyramid
from mien.kernels.head import POSE, SCALE, YAW, Head, X, Y, place
from mien.kernels.head_search import CORRELATION, EUCLIDEAN, MUTUAL_INFORMATION, HeadSearch, search_heads

MEASURES = {"Euclidean": EUCLIDEAN, "Correlation": CORRELATION, "Mutual information": MUTUAL_INFORMATION}
SIMPLEXES = 1, 2, 3, 5, 7, 9
FACES = 91
# How much the faces vary, and whether their centroid is given, as it is in the paper (3.3).
EXPERIMENTS = {
    "The mean face, anywhere within the limits": (0, False),
    "Random faces, centroid given": (1, True),
    "Random faces, anywhere within the limits": (1, False),
}
# The paper gives its limits in pixels, but not its faces' size. Ours are 128 px wide, and are searched at half size.
PICTURE, FACE_WIDTH, SHRINK = 256, 128, 2
SENSOR_NOISE = 3
# A texture that is too free matches a random face at a wrong pose too.
RIGID_TEXTURE_MODES = 8


class Studio:
    """Draws the model's faces before a mottled wall. Near triangles hide far ones, which the search does not know."""

    def __init__(self, head: Head) -> None:
        self.head, self._geometry = head, (head.mean_shape, head.shape_basis, head.slides)
        self.origin = np.zeros(POSE + len(head.shape_basis), np.float32)
        self.origin[[X, Y, SCALE]] = (PICTURE - 1) / 2, (PICTURE - 1) / 2, FACE_WIDTH / np.ptp(head.mean_shape[::3])
        self.limits = np.array([45, 5, 5, 20, 10, 0.05 * self.origin[SCALE]])  # table 1
        self._front = place(*self._geometry, self.origin)[:, :2].copy()

    def picture(self, rng: np.random.Generator, parameters: Array, texture: Array) -> Array:
        points = place(*self._geometry, parameters)
        front = render(self.head, self._front, texture, PICTURE)
        face = warp_mesh(front, self._front, points[:, :2], self.head.triangles, front.shape, points[:, 2])
        inside = np.zeros(front.shape, np.uint8)
        for corners in points[self.head.triangles, :2].round().astype(np.int32):
            cv2.fillConvexPoly(inside, corners, (1,))
        wall = cv2.resize(rng.normal(110, 20, (8, 8)), front.shape, interpolation=cv2.INTER_CUBIC)
        return rng.normal(np.where(inside, face, wall), SENSOR_NOISE).clip(0, 255).astype(np.uint8)

    def faces(self, rng: np.random.Generator, count: int, variety: float, centred: bool) -> tuple[Array, Array]:
        """Patches and their yaws, which are evenly spread. The rest of a pose is anywhere within the limits."""
        head, yaws, patches = self.head, np.linspace(-45, 45, count), []
        whole = square_affine(self.origin[X], self.origin[Y], PICTURE)
        for yaw in yaws:
            coefficients = variety * rng.normal(size=len(head.shape_basis))
            parameters = (self.origin + np.r_[rng.uniform(-self.limits, self.limits), coefficients]).astype(np.float32)
            parameters[YAW] = yaw
            if centred:
                parameters[[X, Y]] = self.origin[[X, Y]]
            further = variety * rng.normal(0, head.texture_deviations)
            texture = head.mean_texture + coefficients @ head.texture_basis + further @ head.texture_only
            patches.append(Pyramid(self.picture(rng, parameters, texture)).crop(whole, PICTURE // SHRINK))
        return np.stack(patches), yaws

    def search(self, patches: Array, measure: int, simplexes: int, texture_modes: int = 0) -> Array:
        """The parameters found by moving the mean shape, from the middle of the picture."""
        origins = np.tile(self.origin, (len(patches), 1))
        origins[:, [X, Y]] = (PICTURE / SHRINK - 1) / 2
        origins[:, SCALE] /= SHRINK
        plan = HeadSearch(np.float32([*self.limits[:X], *self.limits[X:] / SHRINK]), measure, simplexes, restarts=1)
        head = self.head._replace(texture_only=self.head.texture_only[:texture_modes])
        return self._run(head, plan, patches, origins)

    def search_twice(self, patches: Array, measure: int, simplexes: int, texture_modes: int) -> Array:
        """The second search starts from the first's answer, and moves every mode as well."""
        origins = self.search(patches, measure, simplexes, texture_modes)
        limits = [15, 5, 5, 3, 3, 1.2, *[3] * len(self.head.shape_basis)]
        plan = HeadSearch(np.float32(limits), measure, 3, restarts=2, budget=600, first_step=0.3, pull=0.2)
        return self._run(self.head, plan, patches, origins)

    def _run(self, head: Head, plan: HeadSearch, patches: Array, origins: Array) -> Array:
        return search_heads(head, plan, patches, origins, np.zeros((len(patches), self._front.size), np.float32))[0]


def cell(yaws: Array, search: Callable[..., Array], *arguments: object) -> str:
    began = process_time()
    errors = np.abs(search(*arguments)[:, YAW] - yaws)
    return f"{errors.mean():.2f}° ({np.median(errors):.2f}°), {1000 * (process_time() - began) / len(yaws):.1f} ms"


def main() -> None:
    studio, rng = Studio(Head(**Bundle.find("default").arrays("head"))), np.random.default_rng(0)
    for title, (variety, centred) in EXPERIMENTS.items():
        (patches, yaws), texture_modes = studio.faces(rng, FACES, variety, centred), variety * RIGID_TEXTURE_MODES
        studio.search(patches[:1], CORRELATION, 1)  # compiles
        print(f"\n{title}: mean (median) yaw error and time, over {FACES} pictures\n")
        print(f"| Simplexes | {' | '.join(MEASURES)} |\n{'| --- ' * (len(MEASURES) + 1)}|")
        rows = {str(count): (studio.search, count) for count in SIMPLEXES}
        for name, (search, count) in (rows | {"5, then all modes": (studio.search_twice, 5)}).items():
            cells = [cell(yaws, search, patches, measure, count, texture_modes) for measure in MEASURES.values()]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    tracemalloc.start()
    studio.search(patches[:1], CORRELATION, SIMPLEXES[-1])
    model, working = sum(part.nbytes for part in studio.head), tracemalloc.get_traced_memory()[1]
    print(f"\nThe model takes {model / 1000:.0f} kB, and a search at most {working / 1000:.0f} kB more.")


if __name__ == "__main__":
    main()
