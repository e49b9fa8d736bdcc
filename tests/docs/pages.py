"""The examples in the README and the manual."""

import re
import shlex
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {"README.md": ROOT / "README.md"} | {
    page.relative_to(ROOT).as_posix(): page for page in sorted((ROOT / "docs").rglob("*.md"))
}
TUTORIAL = "docs/tutorial.md"
_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
_SHELLS = ("", "sh", "bash", "console", "crontab")
_OPERATORS = ("&&", "||", "|", ">", ">>", "<", ";", "&")


class Command(NamedTuple):
    """The words after `cdp-index`, and the lines that the page shows it printing."""

    words: list[str]
    shown: list[str]


class Program(NamedTuple):
    source: str


def blocks(page):
    """Return the language and the text of each fenced block."""
    return _FENCE.findall(PAGES[page].read_text("utf-8"))


def prose(page):
    return _FENCE.sub("", PAGES[page].read_text("utf-8"))


def transcript(text):
    """Yield each line typed in a `console` block, with the lines shown after it."""
    for each in re.split(r"(?m)^\$ ", text)[1:]:
        typed, *shown = each.splitlines()
        yield typed, shown


def masked(text):
    """Hide what differs between runs: ids, hashes, dates and the count of items."""
    return re.sub(r"\b[0-9a-f]{8,16}\b|\d{4}-\d\d-\d\d|(?<=Checked )\d+", "…", text)


def examples(page):
    """Return a page's commands and programs, in order."""
    found = []
    for language, text in blocks(page):
        if language == "python":
            found.append(Program(text))
        elif language == "console":
            for typed, shown in transcript(text):
                found += [Command(words, shown) for words in commands(typed)]
        elif language in _SHELLS:
            found += [Command(words, []) for words in commands(text)]
    return found


def commands(script):
    """Yield the arguments of each call of `cdp-index` in a shell script."""
    script = re.sub(r".*\$\((cdp-index [^)]*)\).*", r"\1", script.replace("\\\n", " "))
    # A line goes on for as long as a quotation is open.
    for line in re.findall(r"""(?:#.*|"[^"]*"|'[^']*'|[^\n])+""", script):
        if "cdp-index " in line:
            words = shlex.split(line, comments=True)
            for at, word in enumerate(words):
                if word == "cdp-index" and (at == 0 or words[at - 1] in ("--", *_OPERATORS)):
                    yield list(takewhile(lambda each: each not in _OPERATORS, words[at + 1 :]))
