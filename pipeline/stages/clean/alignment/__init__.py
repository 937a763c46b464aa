"""Finding pairs whose sides do not translate each other, from the corpus alone."""
