"""The Transformer, its loss and its search: tensors in, tensors out."""
