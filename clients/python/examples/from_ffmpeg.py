"""Streams whatever ffmpeg can read, without encoding it again, and prints the summary.

Usage: ffmpeg -i SOURCE -c copy -f mpegts - | python from_ffmpeg.py [http://localhost:8000]
"""

import os
import sys

from mien_client import Client, MienError

with Client(*sys.argv[1:]) as client, client.stream("every", input="container") as stream:
    while piece := os.read(0, 65_536):
        stream.send(piece)
        for result in stream.results():
            print(result if isinstance(result, MienError) else f"{result.time:.2f} s: {len(result.faces)} in view")
    print(stream.end())
