# Proves the set-up in a few minutes, with no network. So small a corpus cannot make a useful model.
# The 4,354 sentences are by the hsk-sentences-audio contributors (CC BY-SA 4.0).
data:
  train:
    - path: package://hsk-sentences-audio/hsk_sentences_audio/data/sentences.json
      licence: CC BY-SA 4.0; the hsk-sentences-audio contributors
model:
  encoder_layers: 6
  decoder_layers: 6
  width: 96
  heads: 4
  feed_forward: 256
train:
  max_minutes: 3
  consistency: 0  # so deep a model needs every update that three minutes give
