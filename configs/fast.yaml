# The quickest way to a good model: Muon for the hidden matrices, and every size chosen to fit the corpus and budget.
#   hanying run fast --corpus FILE --set train.max_minutes=10
# Without --corpus it takes the sentences of tatoeba.org, as packed by manythings.org (CC BY 2.0 FR).
data:
  train:
    - https://www.manythings.org/anki/cmn-eng.zip
train:
  optimizer: muon
