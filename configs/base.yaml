# The base model of "Attention Is All You Need", with pre-norm. It wants a GPU and a million pairs or more:
#   hanying run base --corpus FILE
# Without --corpus it takes the sentences of tatoeba.org, as packed by manythings.org (CC BY 2.0 FR).
data:
  train:
    - https://www.manythings.org/anki/cmn-eng.zip
model:
  encoder_layers: 6
  decoder_layers: 6
  width: 512
  heads: 8
  feed_forward: 2048
  dropout: 0.1
