"""The snapshot's format, and what counts as a break.

A fact is one line, `key: value`. A key is its owner's key and one more word. A fact that has
been widened keeps its earlier lines, and the last one holds.
"""

from pathlib import Path

PROMISED = Path(__file__).with_name("promised")
REQUIRED = ", required"

# Each of these limits its owner, and may be widened or dropped.
_STILL_ALLOWS = {
    "choices": lambda old, new: set(old.split()) <= set(new.split()),
    "minimum": lambda old, new: float(new) <= float(old),
    "maximum": lambda old, new: float(new) >= float(old),
}


def _lines(part, folder):
    file = folder / f"{part}.txt"
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    return [tuple(line.split(": ", 1)) for line in lines if line]


def read(part, folder=PROMISED):
    return dict(_lines(part, folder))


def write(part, facts, folder=PROMISED):
    earlier = [(key, old) for key, old in _lines(part, folder) if facts.get(key, old) != old]
    every = sorted([*earlier, *facts.items()], key=lambda fact: fact[0].split())
    lines = (f"{key}: {value}\n" for key, value in every)
    (folder / f"{part}.txt").write_text("".join(lines), "utf-8", newline="\n")


def breaks(promised, current):
    """Return a sentence for each way in which `current` fails a user of `promised`."""
    found = []
    for key, old in promised.items():
        still_allows = _STILL_ALLOWS.get(key.rpartition(" ")[2])
        if key not in current:
            if not (still_allows and key.rpartition(" ")[0] in current):
                found.append(f"`{key}` is gone.")
        elif not (still_allows or _still_holds)(old, current[key]):
            found.append(f"`{key}` was `{old}`, and is now `{current[key]}`.")
    for key, new in current.items():
        owner, _, word = key.rpartition(" ")
        if key not in promised and owner in promised:
            if new.endswith(REQUIRED):
                found.append(f"`{key}` is newly required.")
            elif word in _STILL_ALLOWS:
                found.append(f"`{owner}` is newly limited: its {word} is `{new}`.")
    return found


def _still_holds(old, new):
    is_now_optional = old.endswith(REQUIRED) and new.partition(" = ")[0] + REQUIRED == old
    return old == new or is_now_optional
