"""The HTTP server: a LibreTranslate-compatible API, and a page."""
