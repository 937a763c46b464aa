"""The encoded splits. For each split and language, `ids` holds all sentences end to end, without SOS or EOS, and
`offsets` says where each starts. Both are .npy files that every rank of a node shares through the page cache."""

from pathlib import Path

import numpy as np

from hanying.pipeline.languages import Language

VALID_TEXT = "valid.json"  # {"zh": [[sentence, ...], ...], "en": ...}: one list for each set of references
NORMALISATION = "normalisation.json"
LIMITS = "limits.json"


def array_file(folder: Path, split: str, language: Language, kind: str) -> Path:
    return folder / f"{split}.{language}.{kind}.npy"


def counting_up(lengths: np.ndarray) -> np.ndarray:
    """[2, 3] -> [0, 1, 0, 1, 2]"""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)


class Sentences:
    """One language of one split."""

    def __init__(self, folder: Path, split: str, language: Language) -> None:
        self.ids, self.offsets = (
            np.asarray(np.load(array_file(folder, split, language, kind), mmap_mode="r")) for kind in ("ids", "offsets")
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[int]:
        return self.ids[self.offsets[index] : self.offsets[index + 1]].tolist()

    @property
    def tokens(self) -> int:
        """Counting each sentence's EOS."""
        return len(self.ids) + len(self)

    def lengths(self, indices: np.ndarray) -> np.ndarray:
        """Counting each sentence's EOS."""
        return self.offsets[indices + 1] - self.offsets[indices] + 1
