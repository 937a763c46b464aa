"""Exports: a model in ONNX's or CTranslate2's format, checked against PyTorch, that translates without torch."""
