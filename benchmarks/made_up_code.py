"""A made-up Python repository with a history, the same each time, written by `git fast-import`."""

import itertools
import random
import subprocess

VERBS = [
    "load", "parse", "send", "check", "build", "update", "close", "render", "merge", "retry",
    "export", "compress", "encode", "resolve", "schedule", "validate",
]  # fmt: skip
NOUNS = [
    "request", "file", "user", "cache", "record", "session", "token", "queue", "header", "path",
    "report", "archive", "invoice", "socket", "template", "timeout",
]  # fmt: skip
SYLLABLES = [first + second for first in "bdfgklmnprstv" for second in "aeiou"]
FUNCTIONS, FILES_A_PACKAGE, AUTHORS = 20, 20, 40
FIRST_SECOND, SECONDS_APART = 1_500_000_000, 3600


class Sources:
    """Files whose words, and whose changes, are as unevenly spread as a real project's."""

    def __init__(self, files):
        self._chance = chance = random.Random(0)
        rare = ("".join(chance.choices(SYLLABLES, k=chance.randint(2, 4))) for _ in range(20_000))
        self._nouns = [*NOUNS, *rare]
        self._weights = list(itertools.accumulate(1 / n for n in range(5, len(self._nouns) + 5)))
        self.paths = [
            f"src/package{number // FILES_A_PACKAGE}/{self._noun()}_{number}.py"
            for number in range(files)
        ]
        # Only seeds are kept, since a child's peak memory starts at its parent's.
        self._seeds = [[chance.random() for _ in range(FUNCTIONS)] for _ in range(files)]

    def commits(self):
        """Yield messages and the files that they change. Each file is added before any changes."""
        chance, numbers = self._chance, range(len(self.paths))
        for number in numbers:
            yield f"Add the {self._noun()} module", [number]
        heat = list(itertools.accumulate((number + 1) ** -0.5 for number in numbers))
        while True:
            (first,) = chance.choices(numbers, cum_weights=heat)
            changed = numbers[first : first + chance.choice([1, 1, 2, 3])]
            for number in changed:
                self._seeds[number][chance.randrange(FUNCTIONS)] = chance.random()
            reasons = [self._sentence(chance) for _ in range(chance.choice([0, 0, 1, 3]))]
            yield "\n\n".join([self._sentence(chance)[:-1], *reasons]), changed

    def text(self, number):
        """Return a file as it is after the latest commit."""
        chance = random.Random(number)
        modules = (path[4:-3].replace("/", ".") for path in chance.sample(self.paths, 3))
        head = f'"""{self._sentence(chance)}"""\n\n' + "".join(f"import {m}\n" for m in modules)
        return "\n\n".join([head, *map(self._function, self._seeds[number])])

    def _function(self, seed):
        chance = random.Random(seed)
        one, two, three, four = chance.choices(self._nouns, cum_weights=self._weights, k=4)
        verb, called = chance.sample(VERBS, 2)
        comment = f"    # {self._sentence(chance)}\n" if chance.random() < 0.3 else ""
        return (
            f"def {verb}_{one}_{two}({one}, options, limit={chance.randrange(100)}):\n"
            f'    """{self._sentence(chance)}"""\n'
            f"    found = []\n"
            f"    for item in {one}.{two}_list[:limit]:\n"
            f"        if item.{three} is None:\n"
            f'            raise {three.title()}Error(f"cannot {verb} the {four} of {{item}}")\n'
            f"        found.append({called}_{four}(item, options))\n"
            f"{comment}    return {one.title()}{two.title()}(found)\n"
        )

    def _noun(self):
        return self._chance.choices(self._nouns, cum_weights=self._weights)[0]

    def _sentence(self, chance):
        one, two, three = chance.choices(self._nouns, cum_weights=self._weights, k=3)
        link = chance.choice(["before", "after", "for", "without", "because of"])
        return f"{chance.choice(VERBS).title()} the {one} {two} {link} each {three}."


def write_repository(folder, files, commits):
    """Fill the empty repository `folder`, and return the paths, the most changed first."""
    sources = Sources(files)
    command = ["git", "fast-import", "--quiet"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE) as importer:
        for turn, (message, changed) in enumerate(itertools.islice(sources.commits(), commits)):
            who, when = f"author{turn % AUTHORS}", FIRST_SECOND + turn * SECONDS_APART
            parts = [f"commit refs/heads/main\ncommitter {who} <{who}@example.com> {when} +0000\n"]
            parts.append(_data(message))
            parts += (f"M 644 inline {sources.paths[n]}\n{_data(sources.text(n))}" for n in changed)
            importer.stdin.write("".join(parts).encode("ascii"))
    subprocess.run(["git", "checkout", "--quiet", "--force", "main"], cwd=folder, check=True)
    return sources.paths


def _data(text):
    return f"data {len(text)}\n{text}\n"
