"""Streams a video file to a mien server, and prints who did what. Needs only opencv-python and websockets.

Usage: python clients/stream_video.py meeting.mp4 [ws://localhost:8000]
"""

import json
import sys

import cv2
from websockets.sync.client import connect


def main(path: str, server: str = "ws://localhost:8000") -> None:
    video = cv2.VideoCapture(path)
    if not video.isOpened():
        sys.exit(f"Cannot read {path} as a video.")
    with connect(f"{server}/v1/stream?mode=every&fps={video.get(cv2.CAP_PROP_FPS) or 25}") as socket:
        while (read := video.read())[0]:
            socket.send(cv2.imencode(".jpg", read[1])[1].tobytes())
            for event in json.loads(socket.recv()).get("events", []):
                print(f"{event['time']:8.2f} s  #{event['track']} {event['type']}")
        socket.send('{"type": "summary"}')
        print(json.dumps(json.loads(socket.recv())["people"], indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
