"""Face analysis for photos and video."""
