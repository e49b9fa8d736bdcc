"""The files to start a task from: a weighted sum of signals, each of which can say why."""

from collections.abc import Sequence

import msgspec

from cdp_index.answers.context import files_signals as signals
from cdp_index.answers.context.files_signals import Signs
from cdp_index.answers.context.task import TaskText
from cdp_index.knowledge.history.votes import Changes
from cdp_index.store.index.kinds import CODE, all_of
from cdp_index.store.index.view import View

_FILES = 5
_WORDS = 24
_SIMILAR_COMMITS = 30
_RECENT_COMMITS = 300
# Only the best files by the other signals have their definitions scored.
_SHORTLIST = 20
# A test or a document repeats a task's words more often than it is where the work starts.
_NOT_SOURCE = 0.5
# Every other signal has a weight of 1.
_TEXT_WEIGHT = 1.5
_TITLE_WEIGHT = 2.0
# A signal that adds less than this to a file's score is not given as a reason.
_WORTH_SAYING = 0.3
_REASONS = 3


class StartingFile(msgspec.Struct, frozen=True):
    """A file to start from. `line` and `symbol` are those of its part that best fits the task."""

    path: str
    line: int
    symbol: str | None
    reason: str


class _Tally:
    """The files in view, and their scores so far."""

    def __init__(self, view: View) -> None:
        rows = view.db.execute(
            f"""
            SELECT item.path, item.num, item.kind = :code AND item.type = 'source'
            FROM knowledge_items AS item
            WHERE {all_of("item", lambda kind: kind.is_file)} AND {view.in_scope("item")}
              AND item.path IS NOT NULL AND item.status NOT IN ('superseded', 'deprecated')
            """,
            {"code": CODE.name},
        ).fetchall()
        self.nums = {str(path): int(str(num)) for path, num, _ in rows}
        # The files that count in full.
        self.favoured = {str(path) for path, _, is_source in rows if is_source}
        self.totals: dict[str, float] = {}

    def add(self, signs: Signs, weight: float = 1.0, *, least_top: float = 0.0) -> Signs:
        """Add and return a signal, scaled so that its best score, or `least_top`, is `weight`."""
        scores = {
            path: sign.score * (1.0 if path in self.favoured else _NOT_SOURCE)
            for path, sign in signs.items()
            if path in self.nums
        }
        top = max([least_top, *scores.values()])
        scaled = {
            path: msgspec.structs.replace(signs[path], score=weight * score / top)
            for path, score in scores.items()
        }
        for path, sign in scaled.items():
            self.totals[path] = self.totals.get(path, 0.0) + sign.score
        return scaled

    def best(self, count: int) -> list[str]:
        return sorted(self.totals, key=lambda path: (-round(self.totals[path], 9), path))[:count]


def starting_files(view: View, task: TaskText) -> list[StartingFile]:
    """Return the files that `task` is most likely to change, best first."""
    tally = _Tally(view)
    words = task.code_words[:_WORDS]
    changes = Changes(view, tally.nums)
    sources = {tally.nums[path]: path for path in tally.favoured}
    # A file that the title names is meant, even if it is a test.
    in_title = signals.by_mention(task.title, tally.nums)
    tally.favoured |= {path for path, sign in in_title.items() if sign.score == 1}
    tally.add(in_title, _TITLE_WEIGHT, least_top=1.0)
    named = signals.by_mention(task.whole, tally.nums)
    # A traceback names many files, and so says less of each.
    crowd = sum(sign.score for path, sign in named.items() if path in tally.favoured)
    # Commits tell of things in words that the code may not have.
    weights = {word.match: word.weight for word in (*words, *task.words[: _WORDS - len(words)])}
    others = [
        tally.add(named, max(crowd, 1) ** -0.5, least_top=1.0),
        tally.add(signals.by_quotation(view, task, sources), least_top=1.0),
        tally.add(signals.by_similar_commits(changes.similar(weights, _SIMILAR_COMMITS))),
        tally.add(signals.by_path(words, tally.nums)),
    ]
    whole = tally.add(signals.by_text(view, words), _TEXT_WEIGHT)
    # Being busy brings in no file that nothing else points at.
    churn = signals.by_churn(changes.latest(_RECENT_COMMITS))
    tally.add({path: sign for path, sign in churn.items() if path in tally.totals})
    shortlist = [tally.nums[path] for path in tally.best(_SHORTLIST)]
    passages = tally.add(signals.by_definition(view, words, shortlist), _TEXT_WEIGHT)
    best = tally.best(_FILES)
    places = whole | {
        path: signals.narrowed(view, path, tally.nums[path], passages[path])
        for path in best
        if path in passages
    }
    return [_described(path, places, others) for path in best]


def busiest_files(view: View) -> list[StartingFile]:
    """Return the source files that changed most of late, for a reader who has no task yet."""
    tally = _Tally(view)
    churn = tally.add(signals.by_churn(Changes(view, tally.favoured).latest(_RECENT_COMMITS)))
    return [_described(path, churn, []) for path in tally.best(_FILES)]


def _described(path: str, places: Signs, others: Sequence[Signs]) -> StartingFile:
    """Give the reason for the file's place, and then the strongest of the other reasons."""
    place = places.get(path)
    reasons = [place.reason] if place else []
    for sign in sorted((each[path] for each in others if path in each), key=lambda s: -s.score):
        if sign.score >= _WORTH_SAYING or not reasons:
            reasons.append(sign.reason)
    line, symbol = (place.line, place.symbol) if place else (1, None)
    return StartingFile(path, line, symbol, "; ".join(reasons[:_REASONS]))
