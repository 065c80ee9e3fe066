"""The worker pool, its admission and its metrics."""
