"""A column of free text, which gives its length and whether each of a few words occurs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lib.tables.cells import Cells, matches
from lib.tables.features.base import Context

MOST_WORDS = 32
TEXT_READ = 1000  # characters at the start of a text that are searched for words
TEXTS_SAMPLED, TEXTS_AT_ONCE = 2000, 10_000
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]{4}"


@dataclass(frozen=True, kw_only=True)
class Text:
    name: str
    words: list[str] = field(default_factory=list)
    unspaced: bool = False  # its script has no spaces, so each pair of neighbouring characters is a word

    @classmethod
    def of(cls, name: str, cells: Cells) -> Self | None:
        """None unless most cells have several words."""
        sample = cells.sample
        unspaced, spaced = (sample.rows(matches(sample.array, form)) for form in (UNSPACED, r"\S\s+\S"))
        if max(unspaced, spaced) <= sample.rows() / 2:
            return None
        text, counts = cls(name=name, unspaced=unspaced > sample.rows() / 2), Counter[str]()
        texts = cells.array[:: -(-len(cells.texts) // TEXTS_SAMPLED)]
        for owners, words in text.words_in(texts):
            counts.update(word for _, word in set(zip(owners.tolist(), words.to_pylist(), strict=True)))
        # A rare word would give away a row, and one that most texts have tells little.
        fewest, most = max(5, len(texts) / 100), 0.7 * len(texts)
        useful = [word for word, count in counts.items() if fewest <= count <= most and 0 < len(word) <= 30]
        return replace(
            text, words=sorted(sorted(useful, key=lambda word: (-counts[word], word))[:MOST_WORDS])
        )

    @property
    def categorical(self) -> list[bool]:
        return [False] * (1 + len(self.words))

    def encode(self, column: pd.Series, context: Context) -> list[np.ndarray]:
        cells = context.strings[self.name] = Cells.of(column)
        present = np.zeros((len(self.words), len(cells.texts)), np.float32)
        for owners, words in self.words_in(cells.array):
            places = np.asarray(pc.index_in(words, pa.array(self.words, words.type)).fill_null(-1))
            present[places[places >= 0], owners[places >= 0]] = 1
        lengths = np.asarray(pc.utf8_length(cells.array))
        return [cells.by_row(lengths), *(cells.by_row(marks, np.float32(0)) for marks in present)]

    def words_in(self, texts: pa.Array) -> Iterator[tuple[np.ndarray, pa.Array]]:
        """Batches of words in lower case, each word with the position of its text."""
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            openings = pc.utf8_lower(pc.utf8_slice_codeunits(texts.slice(start, TEXTS_AT_ONCE), 0, TEXT_READ))
            if self.unspaced:
                pairs = [[text[n : n + 2] for n in range(len(text) - 1)] for text in openings.to_pylist()]
                split = pa.array(pairs, pa.list_(pa.string()))
            else:
                split = pc.ascii_split_whitespace(openings)
            words = pc.ascii_trim(split.flatten(), ".,;:!?\"'()[]")
            yield start + np.asarray(pc.list_parent_indices(split)), words
