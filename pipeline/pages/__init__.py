"""Self-contained HTML pages: the evaluation report, the look inside a model, and the parts that they share."""
