"""The snapshot's format, and what counts as a break.

A fact is one line, `key: value`. A key is its owner's key and one more word.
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


def read(part, folder=PROMISED):
    file = folder / f"{part}.txt"
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    return dict(line.split(": ", 1) for line in lines if line)


def write(part, facts, folder=PROMISED):
    lines = (f"{key}: {facts[key]}\n" for key in sorted(facts, key=str.split))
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
