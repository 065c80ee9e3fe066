"""What only the source papers' methods use: the cascade, the other optimisers and class-specific models."""
