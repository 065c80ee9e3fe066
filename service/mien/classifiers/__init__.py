"""Features of a fitted face, and the SVMs that read them."""
