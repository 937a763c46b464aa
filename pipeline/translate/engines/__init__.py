"""Engines turn source ids into target ids: PyTorch, ONNX Runtime or CTranslate2."""
