"""What responses are grouped by: the words that they share, and their meaning if it is known."""

from collections import Counter
from itertools import chain, repeat

import numpy as np

from cdp_index.knowledge.feedback.clusters import Matrix, Rows, cluster
from cdp_index.knowledge.feedback.subjects import Words

# By its words, a response is a vector over this many of the commonest stems.
_VOCABULARY = 600
# How much of the likeness of two responses is that of their words, when there is a model.
_WORDS_SHARE = 0.05
# The least mean cosine between a response and the rest of its theme.
_LEAST_BY_MEANING = 0.27
_LEAST_BY_WORDS = 0.06
# The share of a theme that has its commonest word.
_LEAST_SHARED = 0.2
# A group whose members are this close on average stands without a shared word.
_TIGHT = 0.5
# From this size, a tight group with more than one word in common is joined to no other.
_STANDS_ALONE = 5
# A word in more than this share of all responses is too broad to join groups by.
_LARGEST = 0.25
# Up to this many uses, a word counts for more the more people use it: two can be a coincidence.
_ESTABLISHED = 12
Group = list[tuple[int, float]]


def group(words: Words, meanings: Rows | None) -> list[list[int]]:
    """Return groups of places in `words.stems`, each with its most typical first."""
    by_words = _word_vectors(words)

    def rows(start: int, stop: int) -> Matrix:
        if not meanings:
            return by_words(start, stop)
        meant, said = meanings(start, stop), by_words(start, stop)
        return np.hstack([meant * (1 - _WORDS_SHARE) ** 0.5, said * _WORDS_SHARE**0.5])

    groups = cluster(len(words.stems), rows, _LEAST_BY_MEANING if meanings else _LEAST_BY_WORDS)
    joined = _joined(words, [each for each in groups if _has_subject(words, each)])
    return [[row for row, _ in sorted(each, key=lambda pair: -pair[1])] for each in joined]


def _has_subject(words: Words, members: Group) -> bool:
    """Say whether a group is alike in more than its tone."""
    commonest = _uses(words, members).most_common(1)[0][1]
    if sum(words.is_verdict(row) for row, _ in members) > len(members) / 3:
        return commonest >= max(2, len(members) / 2)
    return commonest >= max(2, len(members) * _LEAST_SHARED) or _is_tight(members)


def _joined(words: Words, groups: list[Group]) -> list[Group]:
    """Join the loose groups that turn on one word, and the strays that have that word."""
    apart: list[Group] = []
    by_word: dict[str, Group] = {}
    for members in groups:
        uses = _uses(words, members)
        often = max(len(members) / 2, 0.75 * max(uses.values()))
        leads = [stem for stem in uses if uses[stem] >= often]
        lead = max(leads, key=lambda stem: words.uses[stem], default="")
        has_more = sum(count >= len(members) / 3 for count in uses.values()) > 1
        stands = has_more and len(members) >= _STANDS_ALONE and _is_tight(members)
        if not lead or stands or words.uses[lead] > _LARGEST * len(words.stems):
            apart.append(members)
        else:
            by_word.setdefault(lead, []).extend(members)
    taken = {row for members in groups for row, _ in members}
    for row, stems in enumerate(words.stems):
        if row not in taken and (leads := [stem for stem in stems if stem in by_word]):
            by_word[max(leads, key=words.rarity)].append((row, 0))
    return [*apart, *by_word.values()]


def _is_tight(members: Group) -> bool:
    return sum(closeness for _, closeness in members) >= _TIGHT * len(members)


def _uses(words: Words, members: Group) -> Counter[str]:
    return Counter(chain.from_iterable(words.stems[row] for row, _ in members))


def _word_vectors(words: Words) -> Rows:
    shared = [stem for stem, uses in words.uses.most_common(_VOCABULARY) if uses > 1]
    columns = {stem: column for column, stem in enumerate(shared)}
    weights = np.array(
        [words.rarity(stem) * min(words.uses[stem] / _ESTABLISHED, 1) for stem in shared],
        np.float32,
    )

    def rows(start: int, stop: int) -> Matrix:
        batch = words.stems[start:stop]
        matrix = np.zeros((len(batch), len(columns)), np.float32)
        places = np.repeat(np.arange(len(batch)), list(map(len, batch)))
        found = np.fromiter(map(columns.get, chain.from_iterable(batch), repeat(-1)), np.intp)
        matrix[places[found >= 0], found[found >= 0]] = 1
        matrix *= weights
        matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-6)
        return matrix

    return rows
