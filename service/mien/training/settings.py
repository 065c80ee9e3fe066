"""What a training may be told."""

from dataclasses import dataclass

STEPS = {"shape teacher": 6000, "trait teacher": 2000, "detector": 68_000, "start": 145_000, "descriptor": 82_000}


@dataclass(frozen=True)
class Plan:
    seed: int = 0
    effort: float = 1.0  # scales the networks' steps
    shape_teacher: str = "facebook/dinov2-small"
    trait_teacher: str = "google/siglip-base-patch16-224"

    def steps(self, network: str) -> int:
        return max(round(STEPS[network] * self.effort), 1)
