"""Models of a user's own pictures, landmarks and labels."""
