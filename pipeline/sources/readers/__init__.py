"""A reader for each format that parallel text comes in."""
