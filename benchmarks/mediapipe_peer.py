"""Runs MediaPipe Face Mesh in its own environment, on frames named by each line of standard input."""

import json
import sys
from time import perf_counter

import mediapipe
import numpy as np

for line in sys.stdin:
    job = json.loads(line)
    mesh = mediapipe.solutions.face_mesh.FaceMesh(
        static_image_mode=job["still"], max_num_faces=job["faces"], refine_landmarks=job.get("irises", False)
    )
    frames, times, landmarks = np.load(job["frames"]), [], []
    axes = 3 if job.get("depth") else 2
    for frame in frames if isinstance(frames, np.ndarray) else frames.values():  # an archive's may differ in size
        began = perf_counter()
        found = mesh.process(frame).multi_face_landmarks or []
        times.append(1000 * (perf_counter() - began))
        height, width, _ = frame.shape
        landmarks.append([[(p.x * width, p.y * height, p.z * width)[:axes] for p in face.landmark] for face in found])
    mesh.close()
    print(json.dumps({"ms": times, "landmarks": landmarks}), flush=True)
