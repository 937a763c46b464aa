# The model of many courses and tutorials, kept as they have it: whole words, post-norm and a constant rate.
# The sentences are from tatoeba.org, as packed by manythings.org (CC BY 2.0 FR).
data:
  train:
    - path: https://www.manythings.org/anki/cmn-eng.zip
      limit: 5000
      licence: CC BY 2.0 FR; tatoeba.org contributors and manythings.org
vocab:
  kind: jieba
  size: 2000
  joint: true
encode:
  max_length: 64
model:
  encoder_layers: 2
  decoder_layers: 2
  width: 512
  heads: 8
  feed_forward: 2048
  dropout: 0.1
  norm: post
train:
  max_epochs: 30
  batch_tokens: 400
  schedule: constant
  learning_rate: 1.0e-4
  weight_decay: 0
  consistency: 0
