"""Token ids on disk: the stage that writes them, and the reader that training maps into memory."""
