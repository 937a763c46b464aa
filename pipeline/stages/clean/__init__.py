"""The clean stage: it normalises, filters and splits the corpus."""
