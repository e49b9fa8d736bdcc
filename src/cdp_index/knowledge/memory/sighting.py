"""Recording what a piece of evidence shows, and finding out later whether it still does."""

import difflib
import posixpath
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import msgspec

from cdp_index.knowledge.code.symbols import language_of
from cdp_index.knowledge.memory.checkout import Checkout, Definition, is_kin
from cdp_index.knowledge.memory.events import Evidence, Seen
from cdp_index.knowledge.memory.naming import holds, names_denied, names_held
from cdp_index.knowledge.memory.values import absent, literals, present, short_hash

Cause = Literal["gone", "changed", "value", "named"]

# How many other files a write opens to note look-alikes, and a search to find what is gone.
_ALIKE_FILES = 40
_SEARCHED_FILES = 1000
_COMPARED_FILES = 150
_MAX_LOOKALIKES = 60
# Shorter code is too common to be known in another file under another name.
_DISTINCTIVE_WORDS = 6
_SIMILAR = 0.5


class Finding(NamedTuple):
    """What became of a piece of evidence. `now` is where it has gone, if it has moved."""

    cause: Cause | None = None
    reason: str | None = None
    now: Evidence | None = None


def sighted(checkout: Checkout, statement: str, evidence: Evidence) -> Evidence | None:
    """Return `evidence` with what it shows of `statement` now, or None if it is not there."""
    path = evidence.path
    if path is None:
        return evidence
    if found := _definition(checkout, evidence):
        bare = checkout.bare_digest(found)
        seen = Seen(
            digest=found.digest,
            bare="" if bare == found.digest else bare,
            shape=found.shape,
            clue=_clue(found),
            size=checkout.size(path) or 0,
            sketch=checkout.sketch(path),
            values=present(statement, literals(found.code)),
            names=names_held(statement, path, found.code),
            denied=names_denied(statement, path, found.code),
            twins=_symbol_lookalikes(checkout, found),
        )
        return msgspec.structs.replace(_at(evidence, path, found.qualified), seen=seen)
    if not _is_there(checkout, evidence):
        return None
    seen = Seen(
        size=checkout.size(path) or 0,
        sketch=checkout.sketch(path),
        values=present(statement, checkout.literals(path)),
        names=names_held(statement, path, checkout.code(path)),
        denied=names_denied(statement, path, checkout.code(path)),
    )
    lookalikes = _similar(checkout, path, seen, checkout.files, _ALIKE_FILES)
    seen = msgspec.structs.replace(seen, twins=tuple(map(short_hash, lookalikes)))
    return msgspec.structs.replace(evidence, seen=seen)


def not_found(checkout: Checkout, evidence: Evidence) -> str:
    """Say that `evidence` is not in the checkout, and what was perhaps meant."""
    path, symbol = evidence.path or "", evidence.symbol
    if symbol and checkout.exists(path):
        wanted = symbol.rpartition(".")[2]
        names = {f"{path}#{q}": each.name for q, each in checkout.definitions(path).items()}
    elif names := _defined_as(checkout, posixpath.basename(path)):
        wanted = path.rpartition("/")[2].rpartition(".")[2]
    else:
        wanted = posixpath.basename(path)
        names = {each: posixpath.basename(each) for each in checkout.files}
    close = difflib.get_close_matches(wanted.lower(), {name.lower() for name in names.values()})
    nearest = [whole for each in close for whole, name in names.items() if name.lower() == each]
    hint = f" Nearest: {', '.join(nearest[:3])}." if nearest else ""
    return f"The evidence {evidence.target} was not found, so the atom needs review.{hint}"


def _defined_as(checkout: Checkout, name: str) -> dict[str, str]:
    """Return the definitions that `name` means, if it is a symbol cited without its file."""
    last = name.rpartition(".")[2]
    if language_of(name) or not last.isidentifier():
        return {}
    sources = islice(filter(language_of, checkout.files), _SEARCHED_FILES)
    return {
        f"{path}#{qualified}": last
        for path in islice((each for each in sources if last in checkout.text(each)), _ALIKE_FILES)
        for qualified in checkout.definitions(path)
        if f".{qualified}".endswith(f".{name}")
    }


def examine(checkout: Checkout, evidence: Evidence, among: Sequence[str] | None = None) -> Finding:
    """Compare `evidence` with the checkout. What is gone is looked for `among` files, or all."""
    seen = evidence.seen
    if seen is None:
        if _definition(checkout, evidence) or _is_there(checkout, evidence):
            return Finding()
        return Finding("gone", f"{evidence.target} was not found")
    if seen.digest:
        return _examine_symbol(checkout, evidence, seen, among)
    path, now = evidence.path or "", None
    if not checkout.exists(path):
        others = checkout.files if among is None else among
        if moves := _similar(checkout, path, seen, others, _COMPARED_FILES):
            path, now = moves[0], _at(evidence, moves[0])
    if not _is_there(checkout, now or evidence):
        return Finding("gone", f"{evidence.target} is gone")
    if seen.values and (lost := absent(seen.values, checkout.literals(path))):
        return Finding("value", f"{(now or evidence).target} no longer has {', '.join(lost)}", now)
    if (seen.names or seen.denied) and (how := _renamed(seen, checkout.code(path))):
        return Finding("named", f"{(now or evidence).target} {how}", now)
    return Finding(now=now)


def _renamed(seen: Seen, code: str) -> str | None:
    """Say how `code` differs in the names that the atom gives or denies, if it does."""
    if lost := [name for name in seen.names if not holds(code, name)]:
        return f"no longer has {', '.join(lost)}"
    come = [name for name in seen.denied if holds(code.lower(), name)]
    return f"now has {', '.join(come)}" if come else None


def _compare(
    checkout: Checkout, found: Definition, seen: Seen, target: str, now: Evidence | None = None
) -> Finding:
    """Say how a symbol differs from what was seen."""
    if found.digest == seen.digest:
        return Finding(now=now)
    if lost := absent(seen.values, literals(found.code)):
        return Finding("value", f"{target} no longer has {', '.join(lost)}", now)
    if how := _renamed(seen, found.code):
        return Finding("value", f"{target} {how}", now)
    if checkout.bare_digest(found) == (seen.bare or seen.digest):
        return Finding(now=now)
    return Finding("changed", f"the code of {target} has changed", now)


def _examine_symbol(
    checkout: Checkout, evidence: Evidence, seen: Seen, among: Sequence[str] | None
) -> Finding:
    path, qualified = evidence.path or "", evidence.symbol or ""
    found = checkout.definitions(path).get(qualified)
    if found:
        return _compare(checkout, found, seen, evidence.target)
    moved = _same_code(checkout.definitions(path).values(), seen, path)
    namesakes: list[Definition] = []
    if not moved:
        others = [p for p in (checkout.files if among is None else among) if is_kin(path, p)]
        nearby = _mentioning(checkout, others, qualified.rpartition(".")[2], seen.clue)
        if not checkout.exists(path):
            for heir in _similar(checkout, path, seen, others, _COMPARED_FILES)[:1]:
                moved = _same_code(checkout.definitions(heir).values(), seen, path)
        moved = moved or _same_code(nearby, seen)
        namesakes = [d for d in nearby if d.qualified == qualified and d.mark not in seen.twins]
    if moved:
        now = _at(evidence, moved.path, moved.qualified)
        how = _renamed(seen, moved.code)
        return Finding("named", f"{now.target} {how}", now) if how else Finding(now=now)
    if len(namesakes) == 1:
        now = _at(evidence, namesakes[0].path, qualified)
        return _compare(checkout, namesakes[0], seen, now.target, now)
    return Finding("gone", f"{evidence.target} is gone")


def _same_code(
    candidates: Iterable[Definition], seen: Seen, home: str | None = None
) -> Definition | None:
    """Return the definition that has the code that was seen, and did not have it then.

    `home` says that the candidates are those of the cited file, and what its path was.
    """
    new = [
        each
        for each in candidates
        if each.mark not in seen.twins
        and each._replace(path=home or each.path).mark not in seen.twins
    ]
    renamed = [each for each in new if each.shape == seen.shape and (home or seen.clue)]
    return next(iter([each for each in new if each.digest == seen.digest] or renamed), None)


def _mentioning(checkout: Checkout, paths: Sequence[str], name: str, clue: str) -> list[Definition]:
    """Return the definitions of the files that hold `name`, or the word behind `clue`."""
    length, _, hashed = clue.partition(":")
    word = re.compile(rf"\b\w{{{length}}}\b") if clue else None

    def mentions(path: str) -> bool:
        text = checkout.text(path) if language_of(path) else ""
        return name in text or bool(word and hashed in map(short_hash, set(word.findall(text))))

    chosen = islice(filter(mentions, paths), _SEARCHED_FILES)
    return [each for path in chosen for each in checkout.definitions(path).values()]


def _symbol_lookalikes(checkout: Checkout, found: Definition) -> tuple[str, ...]:
    """Mark what already looks like `found`, so that it is never taken for a move."""
    needed = _inner_words(found)[:20] if _clue(found) else [found.name]

    def resembles(path: str) -> bool:
        text = checkout.text(path) if path != found.path and is_kin(found.path, path) else ""
        return all(word in text for word in needed)

    paths = [found.path, *islice(filter(resembles, checkout.files), _ALIKE_FILES)]
    marks = [
        each.mark
        for path in paths
        for each in checkout.definitions(path).values()
        if each != found and (each.shape == found.shape or each.qualified == found.qualified)
    ]
    return tuple(marks[:_MAX_LOOKALIKES])


def _inner_words(found: Definition) -> list[str]:
    words = set(re.findall(r"\b[^\W\d]\w{0,98}\b", found.code)) - {found.name}
    return sorted(words, key=lambda word: (-len(word), word))


def _clue(found: Definition) -> str:
    words = _inner_words(found)
    return f"{len(words[0])}:{short_hash(words[0])}" if len(words) >= _DISTINCTIVE_WORDS else ""


def _similar(
    checkout: Checkout, path: str, seen: Seen, others: Sequence[str], most: int
) -> list[str]:
    """Return the files that resemble what was seen at `path`, and did not then, best first."""
    sample, name = set(seen.sketch.split()), posixpath.basename(path)
    if not sample:
        return []
    sized = sorted(
        (posixpath.basename(other) != name, abs(size - seen.size), other)
        for other in others
        if other != path and is_kin(path, other) and short_hash(other) not in seen.twins
        if (size := checkout.size(other))
    )
    scored = []
    for is_renamed, _, other in sized[:most]:
        theirs = set(checkout.sketch(other).split())
        share = len(sample & theirs) / max(len(sample), len(theirs))
        if share >= _SIMILAR:
            scored.append((-share, is_renamed, other))
    return [other for *_, other in sorted(scored)]


def _definition(checkout: Checkout, evidence: Evidence) -> Definition | None:
    """Return what `evidence` names: by its whole name, or by an end that only one has."""
    if not evidence.path or not evidence.symbol:
        return None
    defined = checkout.definitions(evidence.path)
    ending = [each for name, each in defined.items() if name.endswith(f".{evidence.symbol}")]
    return defined.get(evidence.symbol) or (ending[0] if len(ending) == 1 else None)


def _is_there(checkout: Checkout, evidence: Evidence) -> bool:
    """Say whether a file is there, with the key, heading or test title that is cited in it."""
    path, symbol = evidence.path or "", evidence.symbol
    if not symbol:
        return checkout.exists(path)
    if evidence.kind == "symbol" and language_of(path):
        return False
    text = re.sub(r"[\W_]+", "", checkout.text(path).lower())
    return bool(text) and all(re.sub(r"[\W_]+", "", p) in text for p in symbol.lower().split("."))


def _at(evidence: Evidence, path: str, qualified: str | None = None) -> Evidence:
    rest = evidence.target.removeprefix(evidence.path or "")
    if qualified and qualified != evidence.symbol:
        rest = f"::{qualified.replace('.', '::')}" if rest[0] == ":" else f"#{qualified}"
    return Evidence(evidence.kind, path + rest, evidence.relation)
