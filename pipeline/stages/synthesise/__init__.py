"""More pairs than the corpus has: back-translated, distilled and replayed."""
