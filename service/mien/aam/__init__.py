"""The Active Appearance Model and its fit."""
