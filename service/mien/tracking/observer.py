"""Turns a stream's faces and sound into each person's signals, events and totals."""

from collections.abc import Sequence

from mien.faces import Faces
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.pipeline.model import Model
from mien.tracking.clock import Clock
from mien.tracking.signals import Behaviour, Sighting
from mien.tracking.talking import network_for, speakers
from mien.tracking.tally import Gesture, Tally
from mien.tracking.voice import Soundtrack, Voice

# The side of a face's crop, in pixels, which is about one and a half times its width.
_EXPRESSIVE_SIDE = 32


class Observer:
    def __init__(self, model: Model, soundtrack: Soundtrack | None = None) -> None:
        self.soundtrack = soundtrack or Soundtrack()
        self._voice, self._scheme = Voice(self.soundtrack), model.scheme
        self._network = network_for(model.bundle) if "eyes" in model.abilities else None

    def observe(
        self,
        clock: Clock,
        seconds: float,
        picture: Pyramid,
        sound: list[float] | None,
        faces: Faces,
        fitted: Array,
        subjects: Sequence[tuple[Behaviour, Tally]],
    ) -> list[list[Gesture]]:
        """Take in every frame, also one without faces. Sets each behaviour's `signals`, and returns its gestures.

        `faces` have smoothed angles and their people's labels. `fitted` are their shapes as the fit left them.
        """
        self._voice.hear(sound)
        for row, (behaviour, tally) in enumerate(subjects):
            (cos, _, _), (sin, _, _) = faces.affines[row].tolist()
            expression = faces.labels[row].get("expression") if cos**2 + sin**2 >= _EXPRESSIVE_SIDE**2 else None
            tally.see(clock.now, seconds, expression and expression.label)
            if self._network:
                yaw, pitch, _ = faces.angles[row].tolist()
                landmarks, confidence = self._scheme.ibug(fitted[row]), faces.confidences[row].item()
                eyes = faces.openness[row].tolist(), faces.gazes[row].tolist()
                sighting = Sighting(picture, landmarks, faces.affines[row], yaw, pitch, confidence, *eyes)
                behaviour.watch(clock, sighting, self._network, self._voice)
        if not self._network:
            return [[] for _ in subjects]
        talking = speakers([behaviour.mouth for behaviour, _ in subjects], self._voice)
        return [
            behaviour.conclude(tally, seconds, speaks, self._voice.muted)
            for (behaviour, tally), speaks in zip(subjects, talking, strict=True)
        ]
