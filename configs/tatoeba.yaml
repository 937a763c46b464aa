# About 30,000 everyday sentences from tatoeba.org, as packed by manythings.org (CC BY 2.0 FR).
data:
  train:
    - path: https://www.manythings.org/anki/cmn-eng.zip
      licence: CC BY 2.0 FR; tatoeba.org contributors and manythings.org
train:
  max_minutes: 10
