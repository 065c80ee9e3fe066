"""Prebuilt model bundles. Data only; see MODEL_CARD.md."""
