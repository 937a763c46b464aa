"""Finding or fetching a source's files."""
