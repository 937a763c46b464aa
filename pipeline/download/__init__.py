"""The download stage: finds or fetches each source, and stores its rows."""
