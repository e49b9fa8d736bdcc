"""More scripted changes, on other programs, each written before the rules had met it."""

import ast
import random
import re

from drift_cases import Case

_SCRIPT = """\
import { log } from "./log";

const MAX_UPLOAD = 25 * 1024 * 1024;
const defaults = { region: "eu-west-1", ttl: 900000, poolSize: 15 };

export class Store {
  // Entries expire after 15 minutes.
  evict(entries, now) {
    const stale = entries.filter((entry) => entry.age > now);
    log("evicting", stale.length);
    return stale.slice(0, 100);
  }

  size() {
    return this.count;
  }
}
"""
PROGRAMS = {
    "cache/store.py": '''\
import logging

MAX_UPLOAD = 25 * 1024 * 1024
defaults = {"region": "eu-west-1", "ttl": 900, "poolSize": 15}


class Store:
    # Entries expire after 15 minutes.
    def evict(self, entries, now):
        """Drop what is old."""
        stale = [entry for entry in entries if entry.age > now]
        log("evicting", len(stale))
        return stale[:100]

    def size(self):
        return self.count
''',
    "cache/store.js": _SCRIPT,
    "cache/store.ts": _SCRIPT.replace("(entries, now)", "(entries: Entry[], now: number): Entry[]"),
    "cache/store.go": """\
package cache

const MAX_UPLOAD = 25 * 1024 * 1024

var defaults = Options{region: "eu-west-1", ttl: 900 * time.Second, poolSize: 15}

// Entries expire after 15 minutes.
func (s *Store) evict(entries []Entry, now int) []Entry {
	stale := filter(entries, func(entry Entry) bool { return entry.age > now })
	log("evicting", len(stale))
	return stale[:100]
}

func (s *Store) size() int {
	return s.count
}
""",
    "cache/store.rs": """\
use std::time::Duration;

const MAX_UPLOAD: usize = 25 * 1024 * 1024;
static defaults: Options =
    Options { region: "eu-west-1", ttl: Duration::from_secs(900), poolSize: 15 };

impl Store {
    /// Entries expire after 15 minutes.
    pub fn evict(&self, entries: Vec<Entry>, now: u64) -> Vec<Entry> {
        let stale = entries.into_iter().filter(|entry| entry.age > now);
        log("evicting", stale.len());
        stale.take(100).collect()
    }

    fn size(&self) -> usize {
        self.count
    }
}
""",
    "cache/Store.java": """\
package cache;

public class Store {
    static final long MAX_UPLOAD = 25 * 1024 * 1024;
    private String region = "eu-west-1";
    private Duration ttl = Duration.ofSeconds(900);
    private int poolSize = 15;

    /** Entries expire after 15 minutes. */
    List<Entry> evict(List<Entry> entries, long now) {
        var stale = entries.stream().filter(entry -> entry.age > now).toList();
        log("evicting", stale.size());
        return stale.subList(0, 100);
    }

    int size() {
        return count;
    }
}
""",
}


def second():
    for path, text in PROGRAMS.items():
        yield from _cases(path, text)


def _cases(path, text):
    suffix = path.rpartition(".")[2]
    elsewhere = f"storage/memory/lru.{suffix}"

    def edit(pattern, new, at=path):
        return {at: re.sub(pattern, new, text)}

    method = "Eviction takes at most 100 entries at a time", f"{path}#evict"
    limit = "Uploads are capped at 25 MB", f"{path}#MAX_UPLOAD"
    size, ttl = (limit[0], path), ("Cached entries live for 15 minutes", path)
    region, pool = ("We deploy to eu-west-1", path), ("The pool holds 15 connections", path)
    vague = "The store is not safe across threads", path
    for name, atom, after, drifts in [
        ("method's bound", method, edit("100", "500"), True),
        ("method's comparison", method, edit("age > now", "age >= now"), True),
        ("method's message", method, edit("evicting", "evicting now"), True),
        ("method loses a line", method, edit(r".*evicting.*\n", ""), True),
        ("method changed in a renamed file", method, edit("100", "10", elsewhere), True),
        ("limit's factor", limit, edit(r"25 \* 1024 \*", "25 *"), True),
        ("limit deleted", limit, edit(r".*MAX_UPLOAD.*\n", ""), True),
        ("file's size limit", size, edit("25", "50"), True),
        ("file's lifetime, with a stale comment", ttl, edit("900", "600"), True),
        ("file's region", region, edit("eu-west-1", "us-east-2"), True),
        ("file's pool size", pool, edit(r"(poolSize\W+)15", r"\g<1>20"), True),
        ("file replaced by another", vague, {elsewhere: "\n"}, True),
        ("method renamed", method, edit(r"\bevict\b", "prune"), False),
        ("class and file renamed", method, edit("Store", "Lru", elsewhere), False),
        ("method's comment", method, edit("Entries expire|Drop what", "Things go"), False),
        ("method's sibling", method, edit("count", "total"), False),
        ("CRLF and a BOM", method, {path: "\ufeff" + text.replace("\n", "\r\n")}, False),
        ("other indents", method, edit(r"(?m)^[ \t]+", r"\g<0>\g<0>"), False),
        ("arguments on lines", method, edit(r'log\(("evicting"), ', r"log(\n\1,\n"), False),
        ("limit without spaces", limit, edit(r" \* 1024", "*1024"), False),
        ("limit and file renamed", limit, edit("MAX_UPLOAD", "UPLOAD_CAP", elsewhere), False),
        ("file's limit multiplied out", size, edit(r"25 \* 1024 \* 1024", "26_214_400"), False),
        ("file's lifetime beside a new pool size", ttl, edit(r"(poolSize\W+)15", r"\g<1>8"), False),
        ("file's setting renamed", pool, edit("poolSize", "connections"), False),
        ("file merely changed", vague, edit("100", "7"), False),
        ("file moved and edited", region, edit("stale", "expired", elsewhere), False),
    ]:
        yield Case(f"{suffix}: {name}", *atom, {path: text}, after, drifts)


_SETTINGS = [
    ("The session cookie lasts 2 hours", "sessionAge", "7200", "2 * 60 * 60", "3600"),
    ("Pages show 50 results", "perPage", "50", "5 * 10", "25"),
    ("We sample 10% of traces", "sampleRate", "0.1", "0.10", "0.25"),
    ("Logs are written as json", "logFormat", '"json"', '"JSON"', '"text"'),
    ("Polling happens every 500 ms", "tick", "500", "5e2", "250"),
]
# A file, a constant, and a function with a statement of its own.
_FRAMES = {
    "py": ("{}", "{} = {}\n", "def {}(user):\n    return user.role == admin or user.owns(1)\n"),
    "js": ("{}", "let {} = {};\n", "const {} = (user) => user.role === admin || user.owns(1);\n"),
    "ts": ("{}", "const {} = {};\n", "function {}(user: User) {{ return user.owns(1); }}\n"),
    "go": ("package app\n{}", "var {} = {}\n", "func {}(u User) bool {{ return u.owns(1) }}\n"),
    "rs": ("{}", "static {}: Value = {};\n", "fn {}(user: &User) -> bool {{ user.owns(1) }}\n"),
    "java": (
        "class App {{\n{}}}\n",
        "Object {} = {};\n",
        "boolean {}(User u) {{ return u.owns(1); }}\n",
    ),
}


def third():
    """Settings that share values, and are named otherwise than the atoms name them."""
    for suffix, (frame, constant, function) in _FRAMES.items():
        path, new = f"app/config.{suffix}", f"app/settings/base.{suffix}"
        lines = [constant.format(name, value) for _, name, value, *_ in _SETTINGS]
        allowed = function.format("allowed")
        text = frame.format("".join([*lines, constant.format("batch", 50), allowed]))
        rule = "Only owners may edit", f"{path}#allowed"
        pages = _SETTINGS[1][0], f"{path}#perPage"
        changes = [
            ("rule's argument", rule, {path: text.replace("owns(1)", "owns(2)")}, True),
            (
                "rule renamed and changed",
                rule,
                {path: text.replace(allowed, function.format("may").replace("1", "0"))},
                True,
            ),
            ("setting deleted beside its equal", pages, {path: text.replace(lines[1], "")}, True),
            ("the same, in a renamed file", pages, {new: text.replace(lines[1], "")}, True),
            (
                "rule split off",
                rule,
                {path: text.replace(allowed, ""), new: frame.format(allowed)},
                False,
            ),
            ("rule and file renamed", rule, {new: text.replace("allowed", "mayEdit")}, False),
            (
                "settings reordered",
                pages,
                {path: text.replace("".join(lines), "".join(lines[::-1]))},
                False,
            ),
        ]
        for line, (statement, name, _, same, other) in zip(lines, _SETTINGS, strict=True):
            for what, value, drifts in (("changed", other, True), ("respelled", same, False)):
                after = {path: text.replace(line, constant.format(name, value))}
                changes.append((f"{name} {what}", (statement, path), after, drifts))
        for name, atom, after, drifts in changes:
            yield Case(f"{suffix}: {name}", *atom, {path: text}, after, drifts)


def real(folder, seed=1):
    """Seeded changes to the numeric constants of real Python files."""
    chance = random.Random(seed)
    for file in sorted(folder.glob("*.py")):
        text = file.read_text(errors="replace")
        names = [node.targets[0] for node in ast.parse(text).body if isinstance(node, ast.Assign)]
        names = [name.id for name in names if isinstance(name, ast.Name)]
        found = re.findall(r"(?m)^((\w{4,}) *= *(\d+))(?: *#.*)?$", text)
        found = [each for each in found if names.count(each[1]) == 1]
        if len(found) < 2:
            continue
        (line, name, value), (other, _, _) = chance.sample(found, 2)
        statement = f"The {name.replace('_', ' ').strip().lower()} is {value}"
        path, moved = f"lib/{file.name}", f"core/new_{file.name}"
        for what, where, old, new, drifts in [
            ("value changed", path, line, f"{line}7".replace("= 07", "= 7"), True),
            ("deleted", path, line, "", True),
            ("neighbour deleted", path, other, "", False),
            ("renamed with its file", moved, line, f"OLD_{line}", False),
        ]:
            after = {where: re.sub(rf"(?m)^{re.escape(old)}\b *", new, text, count=1)}
            cited = chance.choice([path, f"{path}#{name}"])
            yield Case(f"{cited}, {name}: {what}", statement, cited, {path: text}, after, drifts)
