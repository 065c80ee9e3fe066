"""Whole pictures and streams of them."""
