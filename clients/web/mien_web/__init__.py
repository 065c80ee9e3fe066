"""The webcam page and the JavaScript client. A package, so that they ship in the wheel."""
