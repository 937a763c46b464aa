"""The vocab stage: it learns the tokenizers."""
