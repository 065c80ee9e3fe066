"""Decodes a video with PyAV and runs MediaPipe Face Mesh on it, in their own environment. Prints the CPU seconds."""

import sys
from time import process_time

import av
import mediapipe

with av.open(sys.argv[1]) as container, mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=False) as mesh:
    container.streams.video[0].thread_count = 1
    began = process_time()
    for frame in container.decode(video=0):
        mesh.process(frame.to_ndarray(format="rgb24", threads=1))
    print(process_time() - began)
