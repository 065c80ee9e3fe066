"""The worker pool and its admission."""
