"""A theme's name: the phrase of its responses that best tells them from the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cdp_index.knowledge.feedback.subjects import WORD, Words

_LONGEST = 4
# A phrase says more than a word that is used far more often.
_ONE_WORD = 0.35
# No phrase runs over punctuation, a conjunction, or a mark of redaction such as [email].
_BREAK = re.compile(r"\[\w+\]|[^\w\s'’-]|\n|\s-|\b(?:and|but|because|so|if|that|I)\b", re.I)
# A phrase starts and ends with a subject, or with one of these, which change its sense.
_OPENERS = frozenset(
    ["no", "not", "too", "many", "can't", "cannot", "cant", "won't", "doesn't", "keeps"]
)
_CLOSERS = frozenset(["up", "out", "off"])
Phrase = tuple[str, ...]


def name_themes(
    words: Words, groups: Sequence[Sequence[int]], texts: Sequence[Sequence[str]]
) -> list[str]:
    """Return a name of its own for each of the first groups, given some `texts` of each."""
    names: dict[Phrase, str] = {}
    for rows, theirs in zip(groups, texts, strict=False):
        ranked = _ranked(words, rows, theirs)
        fallback = ((str(len(names)),), " ".join(theirs[0].split())[:40])
        key, name = next((each for each in ranked if each[0] not in names), fallback)
        names[key] = name[:1].upper() + name[1:] if name.split()[0].islower() else name
    return list(names.values())


def _ranked(words: Words, rows: Sequence[int], texts: Sequence[str]) -> list[tuple[Phrase, str]]:
    """Return each phrase's subject stems and its usual spelling, the best first."""
    here = Counter(stem for row in rows for stem in words.stems[row])
    # High for a stem that most of the theme has, and that few others have.
    worth = {stem: n / len(rows) * (n / words.uses[stem]) ** 0.5 for stem, n in here.items()}
    least = max(2, len(rows) / 5)
    worth = {stem: value for stem, value in worth.items() if here[stem] >= least} or worth
    spellings: dict[Phrase, Counter[str]] = defaultdict(Counter)
    for text in dict.fromkeys(texts):
        for key, spelling in dict.fromkeys(_phrases(words, text)):
            spellings[key][spelling] += 1
    scored = []
    for key, spelled in spellings.items():
        for name, uses in spelled.items():
            # What one person wrote is a quote, and no name.
            said = (uses - 0.93) ** 0.4 * (1 if " " in name else _ONE_WORD)
            said *= 0.5 ** sum(stem in words.uses and stem not in worth for stem in key)
            said *= 1.1 ** min(name.count(" "), 2)
            scored.append((said * sum(worth.get(stem, 0) for stem in set(key)), key, name))
    return [(key, name) for _, key, name in sorted(scored, reverse=True)]


def _is_initials(word: str, clause: str) -> bool:
    """Say whether a word's capitals are its spelling, as in CSV or iOS, and are not shouting."""
    shouted = sum(map(str.isupper, clause.split())) > 1
    return len(word) < 5 and word[1:] != word[1:].lower() and not shouted


def _phrases(words: Words, text: str) -> Iterator[tuple[Phrase, str]]:
    for clause in _BREAK.split(text.replace("’", "'")):
        found = WORD.findall(clause)
        spelled = [w if _is_initials(w, clause) else w.lower() for w in found]
        stems = [words.read(each)[0] for each in found]
        stems = [stem if stem in words.uses or stem in words.product else "" for stem in stems]
        for start, first in enumerate(stems):
            if not first and spelled[start] not in _OPENERS:
                continue
            for stop in range(start + 1, min(start + _LONGEST, len(stems)) + 1):
                is_particle = spelled[stop - 1] in _CLOSERS and stop > 1 and stems[stop - 2]
                goes_on = stop < len(spelled) and spelled[stop] in _CLOSERS
                if is_particle or (stems[stop - 1] and not goes_on):
                    key = tuple(sorted(filter(None, stems[start:stop])))
                    yield key, " ".join(spelled[start:stop])
