import sqlite3
from contextlib import closing

import pytest

BASE = """\
collections:
  notes:
    checks:
      - {kind: object_required_field, field: review.by.name}
    sidecars:
      beside: {type: json, path: "{id}.json", merge: {topLevel: true}}
      below: {type: json, path: "meta/{id}.json"}
      catalog: {type: json, root: data, path: "notes/{id}.json", merge: {namespace: shelf}}
      reviews:
        type: sqlite
        path: .katalyst/reviews.sqlite
        table: reviews
        key: slug
        attributes: {mood: feeling, by: {columns: {name: who}}}
        merge: {namespace: review}
        required: true
"""


def test_sidecars_give_the_same_fields(repo, kb):
    repo.write(".katalyst/bases/local.yaml", BASE)
    repo.write("notes/dune.md", "# Dune\n")
    repo.write("notes/dune.json", '{"year": 1965}')
    repo.write("notes/meta/dune.json", '{"pages": 412}')
    repo.write("data/notes/dune.json", '{"row": 4}')
    with closing(sqlite3.connect(repo.path / ".katalyst/reviews.sqlite")) as db:
        db.executescript(
            "CREATE TABLE reviews (slug, feeling, who, unused);"
            "INSERT INTO reviews VALUES ('dune', 'good', 'editor', 1)"
        )

    done = kb.collections.from_katalyst()

    assert done.skipped == []
    assert "reviews.sqlite is still in use" in done.notes[0]
    assert kb.collections.get_item("notes/dune").attributes == {
        "year": 1965,
        "below": {"pages": 412},
        "shelf": {"row": 4},
        "review": {"mood": "good", "by": {"name": "editor"}},
    }
    assert kb.collections.check().diagnostics == []
    assert kb.collections.from_katalyst().written == []


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{type: csv}", "json or sqlite"),
        ("{type: json, path: '{id}.meta.json'}", "must end in"),
        ("{type: json, root: ../out}", "leaves the repository"),
        ("{type: json, merge: {namespace: a, topLevel: true}}", "either"),
        ("{type: json, merge: {namespace: good}}", "Another sidecar"),
        ("{type: json, required: maybe}", "wrong value"),
        ("{type: sqlite, path: a.db, key: id}", "no `table`"),
    ],
)
def test_a_bad_sidecar_is_named_and_the_rest_is_kept(repo, kb, entry, cause):
    sidecars = f"{{good: {{type: json}}, bad: {entry}}}"
    repo.write(".katalyst/bases/local.yaml", f"collections:\n  notes:\n    sidecars: {sidecars}\n")

    done = kb.collections.from_katalyst()

    assert list(done.collections["notes"]["sidecars"]) == ["good"]
    [skipped] = done.skipped
    assert "sidecar bad" in skipped
    assert cause in skipped
