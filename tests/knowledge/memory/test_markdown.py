import pytest

from cdp_index.errors import LimitError
from cdp_index.knowledge.memory import markdown

RULES = """# Shop

## Contents
- Build

## Build
- **Always** run `make lint`
  before a push.
- Supported databases:
  - Postgres
  - SQLite
- [Style](docs/style.md)

```sh
- not a bullet
```

## Don't
- Log card numbers anywhere

<!-- cdp-index:start -->
- Search before you start.
<!-- cdp-index:end -->
"""


def write(root, name, text):
    file = root / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    return file


def atoms(kb, imported):
    return [kb.memory.get(each) for each in imported.ids]


@pytest.mark.parametrize("text", [RULES, "\ufeff" + RULES.replace("\n", "\r\n")])
def test_bullets_stand_alone_and_cite_their_lines(kb, text):
    imported = kb.memory.import_(write(kb.root, "CLAUDE.md", text))

    assert [(each.text, each.evidence[0].target) for each in atoms(kb, imported)] == [
        ("Always run `make lint` before a push. (Build)", "CLAUDE.md:7"),
        ("Supported databases: Postgres; SQLite (Build)", "CLAUDE.md:10"),
        ("Don't: Log card numbers anywhere", "CLAUDE.md:19"),
    ]


def test_a_preview_writes_nothing(kb):
    preview = kb.memory.import_(write(kb.root, "CLAUDE.md", RULES), dry_run=True)

    assert (preview.added, preview.ids, list(kb.memory.export())) == (3, [], [])


def test_importing_again_neither_copies_nor_revives(kb):
    first = kb.memory.import_(write(kb.root, "CLAUDE.md", RULES))
    kb.memory.retire(first.ids[0])
    before = list(kb.memory.export())

    again = kb.memory.import_(write(kb.root, "CLAUDE.md", "\n\n" + RULES))

    assert (again.duplicate, list(kb.memory.export())) == (3, before)


def test_a_secret_or_a_bad_file_stops_nothing_else(kb):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    write(kb.root, "notes/a.md", f"- The token is {secret}\n- Deploys run on Fridays\n")
    (kb.root / "notes/b.md").write_bytes(b"- caf\xe9\n")

    imported = kb.memory.import_(kb.root / "notes")

    assert (imported.added, imported.refused) == (1, 2)
    assert imported.notes[0].reason.startswith("notes/a.md:1:")
    assert secret not in repr(imported)


def test_sections_of_one_file_do_not_dispute_but_files_do(kb):
    text = "## Staging\n- The timeout is 30s\n## Production\n- The timeout is 90s\n"
    assert kb.memory.import_(write(kb.root, "CLAUDE.md", text)).disputed == 0
    assert kb.memory.conflicts() == []

    files = [write(kb.root, f"{n}.md", f"- The API listens on port {n}\n") for n in (80, 81)]
    assert kb.memory.import_(files[0], more=files[1:]).disputed == 1


@pytest.mark.parametrize("visibility", [None, "internal"])
def test_a_memory_folder_is_private_and_its_path_is_not_kept(kb, home, visibility):
    write(home, "memory/MEMORY.md", "- [Mocks](mocks.md) — why tests use none\n")
    topic = "---\nname: Mocks\ntype: feedback\n---\n\nTests use a real database.\n\nWhy: a bug hid."
    write(home, "memory/mocks.md", topic)

    [atom] = atoms(kb, kb.memory.import_(home / "memory", visibility=visibility))

    assert (atom.text, atom.reasoning) == ("Tests use a real database.", "Why: a bug hid.")
    assert atom.visibility == (visibility or "private")
    assert atom.evidence[0].target == "file:mocks.md#L6"


def test_observations_give_a_type_and_tags_and_relations_nothing(kb):
    text = "## Observations\n- [decision] We sign with JWT #auth\n- depends_on [[Users]]\n"

    [atom] = atoms(kb, kb.memory.import_(write(kb.root, "auth.md", text)))

    assert (atom.text, atom.type, atom.tags) == ("We sign with JWT", "decision", ("auth",))


@pytest.mark.parametrize(
    ("name", "scope"),
    [
        (".cursor/rules/api.mdc", "globs: *.go,api/**/*.{ts,tsx}"),
        (".cursor/rules/api.mdc", "globs: [**/api/*.ts, *.go]"),
        (".claude/rules/api.md", "paths:\n  - **/api/*.ts"),
        (".github/instructions/api.instructions.md", 'applyTo: "api/**"'),
    ],
)
def test_a_rule_and_its_atoms_reach_why_where_they_apply(kb, name, scope):
    for path in ("api/a.ts", "web/a.ts"):
        write(kb.root, path, "export {}\n")
    rule = write(kb.root, name, f"---\n{scope}\n---\n- Validate every request body\n")
    assert [each.path for each in kb.why("api/a.ts").items] == [name]

    [atom_id] = kb.memory.import_(rule).ids

    assert atom_id in [each.id for each in kb.why("api/a.ts").items]
    assert kb.why("web/a.ts").items == []


def test_an_outside_rule_keeps_its_globs(kb, home):
    write(kb.root, "Api/a.ts", "export {}\n")
    rule = write(home, ".claude/rules/a.md", "---\npaths: Api/**\n---\n- Validate every body\n")

    ids = kb.memory.import_(rule, visibility="internal").ids

    assert [each.id for each in kb.why("Api/a.ts").items] == ids


def test_too_many_statements_are_refused(kb):
    text = "- One more thing\n" * (markdown.MAX_NOTES + 1)
    with pytest.raises(LimitError, match="5,000 statements"):
        kb.memory.import_(write(kb.root, "notes.md", text))
