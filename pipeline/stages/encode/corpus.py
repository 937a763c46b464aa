"""The encoded splits. For each split and language, `ids` holds all sentences end to end, without SOS or EOS, and
`offsets` says where each starts. Both are .npy files that every rank of a node shares through the page cache."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hanying.pipeline.system.arrays import counting_up
from hanying.pipeline.text.languages import Language

# For each language, a list of sentences for each set of references; and under "replaced", what stand-ins stand for.
VALID_TEXT = "valid.json"
RUNS = "sources.json"  # the training pairs lie source by source: each one's `kind`, `given` place and `pairs`
LIMITS = "limits.json"


def array_file(folder: Path, split: str, language: Language, kind: str) -> Path:
    return folder / f"{split}.{language}.{kind}.npy"


@dataclass(frozen=True)
class Sentences:
    """One language of one split, or of a part of it."""

    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def open(cls, folder: Path, split: str, language: Language) -> Sentences:
        files = (array_file(folder, split, language, kind) for kind in ("ids", "offsets"))
        return cls(*(np.asarray(np.load(file, mmap_mode="r")) for file in files))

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

    def take(self, indices: np.ndarray) -> Sentences:
        lengths = self.lengths(indices) - 1
        ids = self.ids[np.repeat(self.offsets[indices], lengths) + counting_up(lengths)]
        return Sentences(ids, np.append(0, lengths.cumsum()))
