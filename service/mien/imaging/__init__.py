"""Decoding, sampling and drawing."""
