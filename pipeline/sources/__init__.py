"""Where pairs come from: fetching files, and a reader for each format."""
