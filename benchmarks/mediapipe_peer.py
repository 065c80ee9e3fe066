"""Runs MediaPipe Face Mesh in its own environment, on frames named by each line of standard input."""

import json
import sys
from time import perf_counter

import mediapipe
import numpy as np

for line in sys.stdin:
    job = json.loads(line)
    mesh = mediapipe.solutions.face_mesh.FaceMesh(
        static_image_mode=job["still"], max_num_faces=job["faces"], refine_landmarks=False
    )
    frames, times, landmarks = np.load(job["frames"]), [], []
    for frame in frames:
        began = perf_counter()
        found = mesh.process(frame).multi_face_landmarks or []
        times.append(1000 * (perf_counter() - began))
        height, width, _ = frame.shape
        landmarks.append([[(point.x * width, point.y * height) for point in face.landmark] for face in found])
    mesh.close()
    print(json.dumps({"ms": times, "landmarks": landmarks}), flush=True)
