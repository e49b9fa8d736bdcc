"""What responses are grouped by: the words that they share, and their meaning if it is known."""

import numpy as np

from cdp_index.knowledge.feedback.clusters import Matrix, Rows, cluster
from cdp_index.knowledge.feedback.subjects import Words

# By its words, a response is a vector over this many of the commonest stems.
_VOCABULARY = 600
# How much of the likeness of two responses is that of their words, when there is a model.
_WORDS_SHARE = 0.2
# The least mean cosine between a response and the rest of its theme.
_LEAST_BY_MEANING = 0.27
_LEAST_BY_WORDS = 0.06


def group(words: Words, meanings: Rows | None) -> list[list[int]]:
    """Return groups of places in `words.stems`, each with its most typical first."""
    by_words = _word_vectors(words)

    def rows(start: int, stop: int) -> Matrix:
        if not meanings:
            return by_words(start, stop)
        meant, said = meanings(start, stop), by_words(start, stop)
        return np.hstack([meant * (1 - _WORDS_SHARE) ** 0.5, said * _WORDS_SHARE**0.5])

    groups = cluster(len(words.stems), rows, _LEAST_BY_MEANING if meanings else _LEAST_BY_WORDS)
    return [[row for row, _ in sorted(each, key=lambda pair: -pair[1])] for each in groups]


def _word_vectors(words: Words) -> Rows:
    shared = [stem for stem, uses in words.uses.most_common(_VOCABULARY) if uses > 1]
    columns = {stem: column for column, stem in enumerate(shared)}
    weights = np.array([words.rarity(stem) for stem in shared], np.float32)

    def rows(start: int, stop: int) -> Matrix:
        batch = words.stems[start:stop]
        matrix = np.zeros((len(batch), len(columns)), np.float32)
        for row, stems in enumerate(batch):
            matrix[row, [columns[stem] for stem in stems if stem in columns]] = 1
        matrix *= weights
        matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-6)
        return matrix

    return rows
