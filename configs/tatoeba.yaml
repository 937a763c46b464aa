# About 30,000 everyday sentences from tatoeba.org, as packed by manythings.org (CC BY 2.0 FR).
data:
  train:
    - https://www.manythings.org/anki/cmn-eng.zip
train:
  max_minutes: 10
