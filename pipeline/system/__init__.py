"""Files, processes, hardware and progress."""
