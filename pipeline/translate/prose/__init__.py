"""All that happens to text on its way to a model and back, whichever engine does the arithmetic."""
