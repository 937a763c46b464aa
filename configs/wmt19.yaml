# The base model on WMT19's 26 million Chinese-English pairs, for GPU nodes:
#   hanying run wmt19 --until encode                  # on any machine that shares the store
#   accelerate launch --multi_gpu -m hanying.train wmt19
#   hanying run wmt19                                 # finds the trained model, and scores it
# The dataset brings its own validation split. Its corpora are for research use, each under its own terms.
data:
  train:
    # Each run pins the commit that `main` points to and records it. Set `revision` to keep to one commit.
    - path: hf://wmt/wmt19/zh-en
vocab:
  size: 32000
model:
  encoder_layers: 6
  decoder_layers: 6
  width: 512
  heads: 8
  feed_forward: 2048
  dropout: 0.1
train:
  # The paper's budget and schedule for its base model.
  max_steps: 100000
  batch_tokens: 25000
  optimizer: adam
  schedule: inverse_sqrt
  learning_rate: 0.0007
  warmup_steps: 4000
  weight_decay: 0
  validate_every: 2000
  checkpoint_minutes: 10
