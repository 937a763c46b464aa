"""The shipped recipes and launch files."""
