"""Examples of bodies, replies and errors."""

from base64 import b64encode
from typing import Any

import cv2

from mien import errors
from mien.analysis.analyzer import Analyzer
from mien.imaging.decode import load_rgb
from mien.runtime.timing import synthetic_photo

RESULT = {
    "image": {"width": 640, "height": 480},
    "model": "default",
    "faces": [
        {
            "box": {"x": 212.4, "y": 98.0, "width": 188.2, "height": 231.7},
            "confidence": 0.98,
            "landmarks": [[214.1, 190.3], [215.0, 213.8]],
            "coefficients": [0.41, -1.2],
            "texture_similarity": 0.87,
            "pose": {"yaw": -22.0, "pitch": 3.5, "roll": 1.2, "label": "left", "probability": 0.9},
            "gender": {"label": "female", "probability": 0.97},
            "age": {"years": 34.5, "label": "30-39", "probability": 0.52},
            "expression": {"label": "smile", "probability": 0.91, "scores": {"neutral": 0.06, "smile": 0.91}},
        }
    ],
    "elapsed_ms": 2.6,
}

ERRORS = [
    errors.MalformedRequest("The form has no part named `file`. Send each image under that name."),
    errors.Unauthorized("The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."),
    errors.ForeignOrigin("Pages from this origin may not use the server."),
    errors.TooSlow("The upload took over 120 s. Send a smaller image."),
    errors.TooLarge("The request is over 50,000,000 bytes. Send a smaller image, or fewer at once."),
    errors.NotAnImage("This is not an image. Send the bytes of a picture file."),
    errors.DamagedImage("The image is damaged or cut short: image file is truncated. Send the whole file again."),
    errors.BadOption("`cropped` cannot be 'maybe'. It must be true or false."),
    errors.NoFace("No face was found in the second image. Send one that shows a face clearly."),
    errors.Busy("The server already has 64 requests in hand. Try again in a moment."),
    errors.DeviceError("The GPU failed. Try again in a moment."),
    errors.NotReady("The models are warming up. Try again in a moment."),
]


def json_image(analyzer: Analyzer) -> dict[str, Any]:
    """A body that works as it stands: the model's mean face, which is nobody's."""
    small = cv2.resize(load_rgb(synthetic_photo(analyzer)), (96, 72), interpolation=cv2.INTER_AREA)
    return {"image": b64encode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 60])[1].tobytes()).decode()}
