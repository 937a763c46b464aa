"""Scoring a model on held-out pairs, through the same Translator that its users get."""
