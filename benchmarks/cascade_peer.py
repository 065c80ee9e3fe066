"""Runs OpenCV 4's Haar detector in its own environment, on pictures named by each line of standard input."""

import json
import sys
from time import process_time

import cv2
import numpy as np

cv2.setNumThreads(1)
for line in sys.stdin:
    job = json.loads(line)
    detector = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_frontalface_{job['model']}.xml")
    pictures = list(np.load(job["pictures"]).values())
    began = process_time()
    found = [detector.detectMultiScale(grey, job["step"], minSize=(job["size"], job["size"])) for grey in pictures]
    seconds = process_time() - began
    print(json.dumps({"seconds": seconds, "boxes": [np.array(boxes).tolist() for boxes in found]}), flush=True)
