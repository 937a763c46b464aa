"""Which Chinese pieces and English words translate each other, told by how often they meet in a pair."""

import numpy as np
from scipy.sparse import csr_array

from hanying.model.shape import PAD
from hanying.pipeline.stages.encode.corpus import Sentences

SAMPLE_TOKENS = 600_000
FEWEST_MEETINGS, LEAST_DICE = 3, 0.25
RIVAL_SHARE = 0.7  # of the best piece's score; a word with two such pieces is spelled with both


def english_partners(zh: Sentences, en: Sentences, zh_words: np.ndarray, en_words: np.ndarray) -> np.ndarray:
    """For each Chinese id, the English id of its translation, or PAD. The masks say which ids are words."""
    sample = np.arange(0, len(zh), -(-en.tokens // SAMPLE_TOKENS))
    has_zh, has_en = _incidence(zh.take(sample), zh_words), _incidence(en.take(sample), en_words)
    meetings = (has_zh.T @ has_en).tocoo()
    pieces, words, counts = (array[meetings.data >= FEWEST_MEETINGS] for array in (*meetings.coords, meetings.data))
    dice = 2 * counts / (has_zh.sum(axis=0)[pieces] + has_en.sum(axis=0)[words])
    best_of_piece, best_of_word = np.zeros(len(zh_words)), np.zeros(len(en_words))
    np.maximum.at(best_of_piece, pieces, dice)
    np.maximum.at(best_of_word, words, dice)
    rivals = np.bincount(words[dice >= RIVAL_SHARE * best_of_word[words]], minlength=len(en_words))
    sure = (dice >= LEAST_DICE) & (dice == best_of_piece[pieces]) & (dice == best_of_word[words]) & (rivals[words] == 1)
    partners = np.full(len(zh_words), PAD)
    partners[pieces[sure]] = words[sure]
    return partners


def _incidence(sentences: Sentences, wanted: np.ndarray) -> csr_array:
    """[sentences, ids], with 1 where a sentence has a wanted id."""
    values = wanted[sentences.ids].astype(np.int32)
    table = csr_array((values, sentences.ids.astype(np.int64), sentences.offsets), (len(sentences), len(wanted)))
    table.sum_duplicates()
    table.eliminate_zeros()
    return table.minimum(1)
