"""Files that are translated whole. Each format is a function that rewrites a file, given a `Translate`.

It runs twice: once to learn the passages, so that they can be translated in batches, and once to put them in.
"""
