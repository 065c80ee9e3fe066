"""Trains and measures the boosted cascades of the thesis's chapter 3."""

from mien.training.cascade.figures import measure
from mien.training.cascade.train import train_cascades

__all__ = ["measure", "train_cascades"]
