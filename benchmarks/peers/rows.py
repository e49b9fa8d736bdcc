"""The work behind each row. Programs take turns, and every answer is checked."""

import itertools
import math
import random
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from pathlib import Path

from memory_speed import statements
from quality import read_questions, write_corpus

from cdp_index.answers.search.query import STOP_WORDS
from peers.install import megabytes
from peers.model import serve_model
from peers.programs import BasicMemory, CdpIndex, Qmd, ServerMemory
from peers.report import Cell, Row

# Each tree, with what starts a file's title or summary.
TREES = {"md-eips": b"title: ", "md-tldr": b"> "}
INDEX_CAP, QUALITY_CAP, EMBED_CAP = 20, 120, 60
# basic-memory cannot index a whole set in the time, so it gets a part, which favours it.
PART = 50
STORE, WRITES, QUERIES = 2000, 200, 50
# A program that takes seconds for what others do in a fraction gets this many turns.
SLOW_ROUNDS, SLOW_WRITES = 2, 15


class Bench:
    """The data, and the programs that rows share."""

    def __init__(self, data: Path, clones: Path, scratch: Path, work: Path):
        self.data, self.clones, self.scratch, self._work = data, clones, scratch, work
        self._model_url = serve_model()
        self._numbers = itertools.count()
        self.tree, self.queries = cache(self._tree), cache(self._queries)
        self.holding, self._indexed = cache(self._holding), set()

    def program(self, kind, files):
        folder = self._work / f"{next(self._numbers)}-{kind.name}"
        return kind(self.scratch, folder, files, self._model_url)

    def indexed(self, tree, *slow):
        """Return cdp-index and qmd with `tree` indexed, and on md-eips the `slow` ones too."""
        kinds = (CdpIndex, Qmd, *(slow if tree == "md-eips" else ()))
        programs = [self.holding(kind, tree) for kind in kinds]
        for program in programs:
            if program not in self._indexed:
                self.index(program)
        return programs

    def index(self, program, cap=None):
        # qmd leaves out 4 of the 16,100 files of md-tldr.
        require(program.index(cap) >= 0.999 * program.count, f"{program.name} left files out")
        self._indexed.add(program)

    def _queries(self, tree):
        """Return a sample of the files' plain titles or summaries, each with its file."""
        pattern = re.compile(rb"(?m)^" + TREES[tree] + rb"([A-Za-z]+(?: [A-Za-z]+){1,5})\.?$")
        found = ((pattern.search(text), name) for name, text in self.tree(tree).items())
        queries = sorted((words[1].decode(), name) for words, name in found if words)
        return random.Random(0).sample(queries, QUERIES)

    def _tree(self, name):
        with tarfile.open(self.data / name / f"{name}.tar.gz") as archive:
            return {
                member.name.partition("/")[2]: archive.extractfile(member).read()
                for member in archive
                if member.isfile() and member.name.endswith(".md")
            }

    def _holding(self, kind, tree):
        files = self.tree(tree)
        if kind is BasicMemory:
            files = {name: files[name] for _, name in self.queries(tree)}
        return self.program(kind, files)


def first_index(bench):
    for tree, rounds in (("md-eips", 5), ("md-tldr", 2)):
        files = bench.tree(tree)
        programs = [bench.holding(kind, tree) for kind in (CdpIndex, Qmd)]
        times = {program.name: [] for program in programs}
        for program in programs * rounds:
            program.forget_index()
            times[program.name].append(timed(bench.index, program))
        cells = medians(times)
        slow = bench.program(BasicMemory, files)
        try:
            cells[slow.name] = Cell(timed(bench.index, slow, INDEX_CAP))
        except subprocess.TimeoutExpired:
            cells[slow.name] = Cell(INDEX_CAP, is_capped=True)
        yield Row(f"First lexical index, {tree}", "s", 1.5, cells)


def catch_up(bench):
    for tree, edits in itertools.product(TREES, (0, 1)):
        programs = bench.indexed(tree, BasicMemory)
        times = {program.name: [] for program in programs}
        for number, program in _turns(programs, 11 if tree == "md-eips" else 3):
            if edits:
                with (program.files / bench.queries(tree)[number][1]).open("a") as file:
                    file.write("\nOne more line.\n")
                time.sleep(0.1)
            start = time.perf_counter()
            changed = program.update()
            times[program.name].append(time.perf_counter() - start)
            require(changed == edits, f"{program.name} indexed {changed} files, not {edits}")
        work = f"Catching up after {'one edit' if edits else 'no change'}, {tree}"
        yield Row(work, "s", 3, medians(times, on_part=True))


def process_search(bench):
    for tree in TREES:
        programs = bench.indexed(tree, BasicMemory)
        times = {program.name: [] for program in programs}
        for number, program in _turns(programs, 15):
            start = time.perf_counter()
            found = program.search_process(bench.queries(tree)[number][0])
            times[program.name].append(time.perf_counter() - start)
            require(found, f"{program.name} found nothing")
        yield Row(f"Whole-process keyword search, {tree}", "s", 2, medians(times, on_part=True))


def warm_search(bench):
    for tree in TREES:
        programs, queries = bench.indexed(tree, BasicMemory, ServerMemory), bench.queries(tree)
        times = {program.name: [] for program in programs}
        with ExitStack() as stack:
            clients = {each.name: stack.enter_context(closing(each.serve())) for each in programs}
            for program in programs:
                client = clients[program.name]
                found = sum(name in program.search(client, words) for words, name in queries)
                print(f"{program.name} found {found} of {len(queries)} files", file=sys.stderr)
                require(found >= 0.7 * len(queries), f"{program.name} misses too many files")
            # Turns of a whole pass, so that one server's clean-up seldom falls in another's call.
            for _, program in _turns(programs, 5):
                search = partial(program.search, clients[program.name])
                times[program.name] += [timed(search, words) for words, _ in queries]
            peaks = {name: [client.peak_megabytes()] for name, client in clients.items()}
        slowest = {name: statistics.quantiles(taken, n=20)[-1:] for name, taken in times.items()}
        yield Row(f"Warm MCP search, median, {tree}", "s", 3, medians(times, on_part=True))
        yield Row(f"The same, 95th percentile, {tree}", "s", 3, medians(slowest, on_part=True))
        yield Row(f"Peak memory of the server, {tree}", "MB", 1, medians(peaks, on_part=True))


def default_memory(bench):
    """Measure our server as it runs on defaults, with the model loaded."""
    program = bench.program(CdpIndex, bench.tree("md-eips"))
    with suppress(subprocess.TimeoutExpired):
        program.embed(EMBED_CAP)
    with closing(program.serve()) as client:
        for words, _ in bench.queries("md-eips"):
            program.search(client, words, hybrid=True)
        cells = {program.name: Cell(client.peak_megabytes())}
    yield Row("Memory of the server on defaults, with the model, md-eips", "MB", None, cells)


def warm_write(bench):
    texts = statements(0)
    seed = list(itertools.islice(texts, STORE))
    kinds = {"cdp-index": CdpIndex, "full": CdpIndex, "server-memory": ServerMemory}
    programs = {name: bench.program(kind, {}) for name, kind in kinds.items()}
    programs["basic-memory"] = bench.program(BasicMemory, {})
    for name, program in programs.items():
        program.fill(seed[:PART] if name == "basic-memory" else seed)
    programs["full"].configure(durability="full")
    before = {name: program.stored() for name, program in programs.items()}
    times = {name: [] for name in programs}
    with ExitStack() as stack:
        clients = {name: stack.enter_context(closing(p.serve())) for name, p in programs.items()}
        # basic-memory goes on working after it has answered, so it goes last and alone.
        for names, count in ((list(kinds), WRITES), (["basic-memory"], SLOW_WRITES)):
            for number, text in enumerate(itertools.islice(texts, count)):
                for name in names:
                    start = time.perf_counter()
                    is_new = programs[name].write(clients[name], f"note {number}", text)
                    times[name].append(time.perf_counter() - start)
                    require(is_new, f"{name} did not add a record")
    for name, program in programs.items():
        require(program.stored() == before[name] + len(times[name]), f"{name} lost a write")
    cells = medians(times, on_part=True)
    full = cells.pop("full")
    yield Row("Warm MCP write, no fsync", "s", 1, cells)
    yield Row("The same, ours with `full` durability", "s", None, cells | {"cdp-index": full})


def quality(bench):
    for name in ("aws-docs", "api-docs"):
        with tempfile.TemporaryDirectory() as folder:
            paths = write_corpus(bench.data / name, Path(folder))
            files = {path: Path(folder, path).read_bytes() for path in paths.values()}
        questions = read_questions(bench.data / name, paths)
        kinds = [CdpIndex, Qmd]
        # It would need many times the cap for aws-docs.
        kinds += [BasicMemory] if name == "api-docs" else []
        lexical, best = {}, {}
        for kind in kinds:
            program = bench.program(kind, files)
            bench.index(program)
            best[kind.name] = lexical[kind.name] = Cell(_score(program, questions))
            if kind is Qmd:
                continue
            is_partial = False
            try:
                program.embed(EMBED_CAP if name == "aws-docs" else QUALITY_CAP)
            except subprocess.TimeoutExpired:
                is_partial = True
            hybrid = Cell(_score(program, questions, hybrid=True), is_partial=is_partial)
            if kind is CdpIndex or hybrid.value > best[kind.name].value:
                best[kind.name] = hybrid
        yield Row(f"nDCG@10, {name}, lexical", "nDCG", 1, lexical)
        yield Row(f"nDCG@10, {name}, our default and their best", "nDCG", 1, best)


def start_up(bench):
    programs = bench.indexed("md-eips", BasicMemory, ServerMemory)
    times, bare = {program.name: [] for program in programs}, []
    ours = programs[0]
    floor = [ours.installed / "bin" / "python", Path(__file__).with_name("bare_server.py")]
    for _, program in _turns(programs, 11):
        start = time.perf_counter()
        with closing(program.serve()):
            times[program.name].append(time.perf_counter() - start)
        if program is ours:
            start = time.perf_counter()
            with closing(ours.serve(floor)):
                bare.append(time.perf_counter() - start)
    yield Row("MCP start to the list of tools", "s", None, medians(times))
    share = 1 - statistics.median(bare) / statistics.median(times[ours.name])
    yield Row("Our share of that, beyond the SDK", "%", None, {ours.name: Cell(100 * share)}, 15)


def size(bench):
    kinds = (CdpIndex, Qmd, BasicMemory, ServerMemory)
    cells = {kind.name: Cell(megabytes(bench.scratch / "programs" / kind.name)) for kind in kinds}
    yield Row("Plain install", "MB", None, cells, 350)


def _score(program, questions, **mode):
    """Return nDCG@10. A peer gets the better of whole questions and their keywords alone."""
    gains = [1 / math.log2(rank + 2) for rank in range(10)]

    def mean(client, form):
        total = 0.0
        for text, relevant in questions:
            found = list(dict.fromkeys(program.search(client, form(text), **mode)))[:10]
            require(all((program.files / name).exists() for name in found), "unknown file names")
            gained = sum(gain for gain, name in zip(gains, found, strict=False) if name in relevant)
            total += gained / sum(gains[: len(relevant)])
        return total / len(questions)

    forms = [str] if isinstance(program, CdpIndex) else [_one_line, _keywords]
    if not isinstance(program, CdpIndex) and not mode:
        forms.append(partial(_keywords, between=" OR "))
    with closing(program.serve()) as client:
        scores = [mean(client, form) for form in forms]
    print(program.name, mode, *(f"{score:.3f}" for score in scores), file=sys.stderr)
    return max(scores)


def _one_line(text):
    return " ".join(text.replace('"', " ").split())


def _keywords(text, between=" "):
    return between.join(word for word in re.findall(r"\w+", text) if word.lower() not in STOP_WORDS)


def _turns(programs, rounds):
    for number, program in itertools.product(range(rounds), programs):
        if number < SLOW_ROUNDS or not isinstance(program, BasicMemory):
            yield number, program


def timed(job, *arguments):
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def medians(samples, *, on_part=False):
    return {
        name: Cell(statistics.median(values), on_part=on_part and name == BasicMemory.name)
        for name, values in samples.items()
    }


def require(holds, fault):
    if not holds:
        raise RuntimeError(f"The comparison is void: {fault}.")


TEXT_GROUPS = {
    "index": first_index,
    "catch-up": catch_up,
    "process": process_search,
    "search": warm_search,
    "memory": default_memory,
    "write": warm_write,
    "quality": quality,
    "start": start_up,
    "size": size,
}
