"""Languages, normalising, sentences, tokenizers and scores."""
