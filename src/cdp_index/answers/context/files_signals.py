"""The signs that a file bears on a task. Each gives a score and says why, by the file's path."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import islice, pairwise

import msgspec

from cdp_index.answers.context.task import TaskText, Word
from cdp_index.answers.search.highlight import stems
from cdp_index.answers.search.query import STOP_WORDS, phrase
from cdp_index.knowledge.history.votes import Change
from cdp_index.store.index.items import as_json
from cdp_index.store.index.terms import helper_terms
from cdp_index.store.index.view import View
from cdp_index.store.records.text import shortened

_MOST_FILES = 200
_WORDS_SHOWN = 4
_SUBJECT_CHARS = 60
# This many words in a row are a quotation, such as an error message, and seldom chance.
_RUN_WORDS = 4
_MOST_RUNS = 200
# The runs that a file must share with the task to earn the whole score.
_FULL_QUOTATION = 3
# Only so many folders of a path in the task are compared.
_DEEPEST = 12
# These files go by their folder's name.
_FOLDER_FILES = ("__init__", "index", "mod")


class Sign(msgspec.Struct, frozen=True):
    """How strongly one signal points at a file, and at which place in it."""

    score: float
    reason: str
    line: int = 1
    end_line: int = 1
    symbol: str | None = None
    # The task's words that are there.
    words: tuple[Word, ...] = ()


Signs = dict[str, Sign]


def by_text(view: View, words: Sequence[Word]) -> Signs:
    """Score whole files by BM25, with each word at its weight."""
    rows = view.db.execute(
        f"""
        WITH matched AS MATERIALIZED (
            SELECT code_fts.rowid AS num, word.key AS word,
                -bm25(code_fts, 5.0, 1.0, 2.0, 0.5) * (word.value ->> 'weight') AS score
            FROM json_each(:words) AS word CROSS JOIN code_fts
            WHERE code_fts MATCH word.value ->> 'match'
        )
        SELECT item.path, sum(score) AS total, json_group_array(word)
        FROM matched CROSS JOIN knowledge_items AS item USING (num)
        WHERE {view.in_scope("item")} GROUP BY num ORDER BY total DESC, item.path LIMIT :most
        """,
        {"words": msgspec.json.encode(words).decode(), "most": _MOST_FILES},
    )
    return {path: Sign(score, _matches(_held(words, held))) for path, score, held in rows}


def by_definition(view: View, words: Sequence[Word], nums: Collection[int]) -> Signs:
    """Score the files `nums` by their best passage, which is also the place to start."""
    # Without the unary plus, FTS5 would start afresh for each listed passage.
    rows = view.db.execute(
        """
        WITH matched AS MATERIALIZED (
            SELECT code_passages_fts.rowid AS num, word.key AS word,
                -bm25(code_passages_fts, 3.0, 1.0, 0.5) * (word.value ->> 'weight') AS score
            FROM json_each(:words) AS word CROSS JOIN code_passages_fts
            WHERE code_passages_fts MATCH word.value ->> 'match' AND +code_passages_fts.rowid IN (
                SELECT num FROM passages WHERE item_num IN (SELECT value FROM json_each(:nums))
            )
        )
        SELECT item.path, sum(score) AS total, json_group_array(word), passages.line, end_line,
            heading
        FROM matched CROSS JOIN passages USING (num)
        CROSS JOIN knowledge_items AS item ON item.num = passages.item_num
        GROUP BY matched.num ORDER BY total DESC, passages.ordinal
        """,
        {"words": msgspec.json.encode(words).decode(), "nums": as_json(list(nums))},
    )
    signs: Signs = {}
    for path, score, held, line, end_line, heading in rows:
        if path not in signs:
            there = _held(words, held)
            signs[path] = Sign(score, _matches(there), line, end_line, heading or None, there)
    return signs


def narrowed(view: View, path: str, num: int, place: Sign) -> Sign:
    """Choose among the small definitions that share a passage, which has the name of only one."""
    from cdp_index.knowledge.code.outline import marks_of

    body = view.db.execute("SELECT body FROM knowledge_items WHERE num = :num", {"num": num}).get
    marks = {0: ""} | marks_of(path, body, lines := body.split("\n"))
    first = place.line - 1
    starts = [first, *sorted(start for start in marks if first < start < place.end_line)]
    parts = []
    for start, end in pairwise([*starts, place.end_line]):
        name = marks[max(mark for mark in marks if mark <= start)]
        in_name, in_text = _stems_in(name), _stems_in("\n".join([name, *lines[start:end]]))
        there = [word for word in place.words if stems(word.text) <= in_text]
        score = sum(word.weight * (1 + (stems(word.text) <= in_name)) for word in there)
        parts.append(Sign(score, _matches(there), start + 1, end, name or None))
    best = max(parts, key=lambda part: (part.score, bool(part.symbol)))
    return best if parts[1:] and best.score else place


def by_path(words: Sequence[Word], paths: Collection[str]) -> Signs:
    """Score files by the task's words in their names, and at half the rate in their folders'."""
    stems_of = cache(lambda name: stems(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    shares: dict[str, dict[str, float]] = defaultdict(dict)
    for path in paths:
        folder, _, name = (path.rpartition(".")[0] or path).rpartition("/")
        if name in _FOLDER_FILES and folder:
            folder, _, name = folder.rpartition("/")
        for stem in stems_of(folder):
            shares[stem][path] = 0.5
        for stem in stems_of(name):
            shares[stem][path] = len(stems_of(name)) ** -0.5
    held: dict[str, dict[str, float]] = defaultdict(dict)
    for word in words:
        holders = shares.get(" ".join(stems(word.text)), {})
        for path, share in holders.items():
            held[path][word.text] = word.weight * share * math.log(1 + len(paths) / len(holders))
    return {
        path: Sign(sum(scores.values()), f"its path matches {_listed(scores)}")
        for path, scores in held.items()
    }


def by_mention(text: str, paths: Collection[str]) -> Signs:
    """Score the files that `text` names, also in a link or a traceback from another machine."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.rpartition("/")[2]].append(path)
    signs: Signs = {}
    for mention in dict.fromkeys(re.findall(r"[\w./@+-]+", text.replace("\\", "/"))):
        parts = mention.rstrip(".").split("/")[-_DEEPEST:]
        # A bare word such as "build" seldom means the script of that name.
        if parts[-1] not in by_name or (mention.isalpha() and mention.islower()):
            continue
        ending, named = _longest_ending(parts, by_name[parts[-1]])
        for path in named:
            if path not in signs or signs[path].score < 1 / len(named):
                signs[path] = Sign(1 / len(named), f"the task names {ending}")
    return signs


def by_quotation(view: View, task: TaskText, sources: Mapping[int, str]) -> Signs:
    """Score the `sources`, paths by num, that hold runs of the task's words which few others do."""
    runs = list(islice(dict.fromkeys(_runs(task.lines)), _MOST_RUNS))
    rows = view.db.execute(
        """
        SELECT run.key, code_fts.rowid FROM json_each(:runs) AS run CROSS JOIN code_fts
        WHERE code_fts MATCH run.value
        """,
        {"runs": msgspec.json.encode({run: phrase(run) for run in runs}).decode()},
    )
    found = [(run, sources[num]) for run, num in rows if num in sources]
    holders = Counter(run for run, _ in found)
    held: dict[str, dict[str, float]] = defaultdict(dict)
    for run, path in found:
        held[path][run] = holders[run] ** -2 / _FULL_QUOTATION
    return {
        path: Sign(sum(scores.values()), f"has the wording '{max(scores, key=scores.__getitem__)}'")
        for path, scores in held.items()
    }


def by_similar_commits(commits: Sequence[Change]) -> Signs:
    """Let each commit vote for its files. One that changed few says more of each."""
    signs = {}
    for path, own in _by_file(commits).items():
        best = f"{own[0].hash[:8]} ({shortened(own[0].subject, _SUBJECT_CHARS)})"
        which = f"{len(own)} similar commits, such as" if own[1:] else "the similar commit"
        score = sum(commit.score / commit.file_count**0.5 for commit in own)
        signs[path] = Sign(score, f"changed by {which} {best}")
    return signs


def by_churn(commits: Sequence[Change]) -> Signs:
    """Score files by how many of the latest `commits` changed them."""
    return {
        path: Sign(math.log1p(len(own)), f"changed by {len(own)} of {len(commits)} recent commits")
        for path, own in _by_file(commits).items()
    }


def _by_file(commits: Sequence[Change]) -> dict[str, list[Change]]:
    changed = defaultdict(list)
    for commit in commits:
        for path in commit.paths:
            changed[path].append(commit)
    return changed


def _longest_ending(parts: Sequence[str], paths: Sequence[str]) -> tuple[str, list[str]]:
    """Return the longest ending of a mentioned path that some of `paths` have, and those."""
    for start in range(len(parts)):
        ending = "/".join(parts[start:])
        # In another folder, a file of the same name is another file.
        is_bare = 0 < start == len(parts) - 1
        named = [p for p in paths if p == ending or (p.endswith(f"/{ending}") and not is_bare)]
        if named:
            return ending, named
    return "", []


def _runs(lines: Iterable[str]) -> Iterable[str]:
    for line in lines:
        words = re.findall(r"[^\W\d_][^\W_]*", line)
        for start in range(len(words) - _RUN_WORDS + 1):
            run = words[start : start + _RUN_WORDS]
            if sum(word.lower() in STOP_WORDS for word in run) <= _RUN_WORDS // 2:
                yield " ".join(run)


def _stems_in(text: str) -> frozenset[str]:
    return stems(f"{text} {helper_terms(text)}")


def _held(words: Sequence[Word], positions: str) -> tuple[Word, ...]:
    return tuple(words[at] for at in sorted(msgspec.json.decode(positions)))


def _matches(words: Iterable[Word]) -> str:
    return f"matches {_listed(word.text for word in words)}"


def _listed(words: Iterable[str]) -> str:
    """List the first few words, less those that are only a part of an earlier one."""
    shown: list[str] = []
    for word in words:
        if len(shown) < _WORDS_SHOWN and not any(word.lower() in each.lower() for each in shown):
            shown.append(word)
    return ", ".join(shown)
