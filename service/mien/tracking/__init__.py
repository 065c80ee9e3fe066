"""Following people through a stream."""
