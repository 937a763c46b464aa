"""The train stage, as every rank runs it."""
