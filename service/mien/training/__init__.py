"""Labelled images in, a model bundle out; and its evaluation."""
