"""The 2.5D paper's experiment (4.2): the yaw of synthesised faces, searched for with no start but the paper's limits."""


import cv2
import numpy as np
from mien.aam.head import plan_head_search
from mien.geometry import Array, square_frame
from mien.imaging.pyramid import Pyramid
from mien.kernels.appearance import locate
from mien.kernels.head import POSE, SCALE, YAW, Head, X, Y, place
from mien.kernels.head_search import CORRELATION, EUCLIDEAN, MUTUAL_INFORMATION, HeadSearch, search_heads
from mien.training.puppet import warp_mesh
from scipy.spatial import KDTree

MEASURES = {"Euclidean": EUCLIDEAN, "Correlation": CORRELATION, "Mutual information": MUTUAL_INFORMATION}
SIMPLEXES = 1, 2, 3, 5, 7, 9
FACES = 46
# The paper gives its limits in pixels, but not its faces' size. Ours are 128 px wide, and are searched at half size.
PICTURE, FACE_WIDTH, SHRINK = 256, 128, 2
CONTRAST, SENSOR_NOISE = 40, 3


class Studio:
    """Draws the model's faces before a mottled wall. Near triangles hide far ones, which the search does not know."""

    def __init__(self, head: Head) -> None:
        self.head, self._geometry = head, (head.mean_shape, head.shape_basis, head.slides)
        self.origin = np.zeros(POSE + len(head.shape_basis), np.float32)
        self.origin[[X, Y, SCALE]] = (PICTURE - 1) / 2, (PICTURE - 1) / 2, FACE_WIDTH / np.ptp(head.mean_shape[::3])
        self.limits = np.array([45, 5, 5, 20, 10, 0.05 * self.origin[SCALE]])  # table 1
        self._front = place(*self._geometry, self.origin)[:, :2].copy()
        pixels = np.indices((PICTURE, PICTURE))[::-1].transpose(1, 2, 0)
        self._nearest = KDTree(locate(self._front.ravel(), head.corners, head.barycentric).T).query(pixels)[1]

    def picture(self, rng: np.random.Generator, parameters: Array, texture: Array) -> Array:
        points = place(*self._geometry, parameters)
        front = cv2.GaussianBlur(128 + CONTRAST * texture[self._nearest], (0, 0), 1.5)
        face, inside = warp_mesh(front, self._front, points[:, :2], points[:, 2]), np.zeros(front.shape, np.uint8)
        for corners in points[self.head.triangles, :2].round().astype(np.int32):
            cv2.fillConvexPoly(inside, corners, (1,))
        wall = cv2.resize(rng.normal(110, 20, (8, 8)), front.shape, interpolation=cv2.INTER_CUBIC)
        return rng.normal(np.where(inside, face, wall), SENSOR_NOISE).clip(0, 255).astype(np.uint8)

    def faces(self, rng: np.random.Generator, count: int, variety: float) -> tuple[Array, Array]:
        """Patches and their yaws, which are evenly spread. The rest of a pose is anywhere within the limits."""
        head, yaws, patches = self.head, np.linspace(-45, 45, count), []
        whole = square_frame(self.origin[X], self.origin[Y], PICTURE)
        for yaw in yaws:
            coefficients = variety * rng.normal(size=len(head.shape_basis))
            parameters = (self.origin + np.r_[rng.uniform(-self.limits, self.limits), coefficients]).astype(np.float32)
            parameters[YAW] = yaw
            further = variety * rng.normal(0, head.texture_deviations)
            texture = head.mean_texture + coefficients @ head.texture_basis + further @ head.texture_only
            patches.append(Pyramid(self.picture(rng, parameters, texture)).crop(whole, PICTURE // SHRINK))
        return np.stack(patches), yaws

    def plan(self, measure: int, simplexes: int, modes: int = 0, **settings: float) -> HeadSearch:
        limits = [*self.limits[:X], *self.limits[X:] / SHRINK, *[3] * modes]
        return plan_head_search(limits, measure, simplexes, **settings)

    def search(self, head: Head, plan: HeadSearch, patches: Array) -> Array:
        origins = np.tile(self.origin, (len(patches), 1))
        origins[:, [X, Y]] = (PICTURE / SHRINK - 1) / 2
        origins[:, SCALE] /= SHRINK
        rests = np.zeros((len(patches), self._front.size), np.float32)
        return search_heads(head, plan, patches, origins, rests)[0][:, YAW]
