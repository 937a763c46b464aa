# Hanying's side of the throughput comparison, narrow shape. Eole gets the same shape, vocabulary, batch and dropout.
#   hanying run benchmarks/narrow.yaml --corpus train.zh --valid valid.zh --test test.zh
vocab:
  size: 8000
  joint: true
model:
  encoder_layers: 3
  decoder_layers: 2
  width: 192
  heads: 4
  feed_forward: 640
  dropout: 0.1
train:
  batch_tokens: 2000
  max_steps: 100
