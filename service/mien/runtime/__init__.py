"""A server's processes, workers, admission and metrics."""
