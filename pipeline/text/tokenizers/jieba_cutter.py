"""jieba's own segmentation, without the half second that it takes to index its whole dictionary."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from operator import itemgetter


class Cutter:
    """Indexes the words that start with a character when it first meets that character."""

    def __init__(self) -> None:
        with warnings.catch_warnings(action="ignore"):  # its source has invalid escapes
            import jieba

        self.tokenizer = jieba.Tokenizer()
        self.tokenizer.initialized = True  # else it would share a cache through the temp folder
        with self.tokenizer.get_dict_file() as file:
            lines = file.read().decode().splitlines()  # word, frequency and part of speech
        self.tokenizer.total = sum(int(line.split(" ")[1]) for line in lines)
        self.unindexed: dict[str, list[str]] = defaultdict(list)
        for character, group in groupby(lines, itemgetter(0)):
            self.unindexed[character] += group

    def cut(self, text: str) -> Iterator[str]:
        for character in filter(self.unindexed.__contains__, text):
            entries = "\n".join(self.unindexed.get(character, ()))
            self.tokenizer.FREQ.update(self.tokenizer.gen_pfdict(io.BytesIO(entries.encode()))[0])
            self.unindexed.pop(character, None)  # last, so that no other thread cuts without these words
        return self.tokenizer.cut(text)


shared_cutter = cache(Cutter)
