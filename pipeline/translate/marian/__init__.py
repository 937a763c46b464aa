"""Marian (OPUS-MT) models in the layout of Transformers, as ordinary bundles."""
