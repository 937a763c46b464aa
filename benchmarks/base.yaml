# Hanying's side of the throughput comparison, base shape. Eole gets the same shape, vocabulary, batch and dropout.
#   hanying run benchmarks/base.yaml --corpus train.zh --valid valid.zh --test test.zh
vocab:
  size: 8000
  joint: true
model:
  encoder_layers: 6
  decoder_layers: 6
  width: 512
  heads: 8
  feed_forward: 2048
  dropout: 0.1
train:
  batch_tokens: 2000
  max_steps: 30
