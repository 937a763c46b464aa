"""The download stage: it stores each source's rows."""
