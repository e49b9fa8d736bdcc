"""More scripted changes, on other programs, written after the drift rules were frozen."""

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
static defaults: Options = Options { region: "eu-west-1", ttl: Duration::from_secs(900), poolSize: 15 };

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


def cases():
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
