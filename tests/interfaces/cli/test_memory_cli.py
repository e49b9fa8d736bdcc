import json

import pytest

SECRET = "The database is at postgres://app:" + "s3cr3tPassw0rd@db.internal/app"


@pytest.fixture
def ask(repo):
    def ask(*arguments, **options):
        done = repo.run(*arguments, "--json", **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    return ask


def test_every_field_is_stored_shown_and_kept_by_a_revision(repo, ask):
    repo.write("build.md", "Flags\n")
    fields = "--title Flags --type decision --key flags --tag c --tag ci --evidence build.md"
    fields += " --visibility public --reasoning speed --alternative -O3 --confidence 0.5"
    wrote = ask("remember", "-O2 is the default.", *fields.split(), "--provenance", "observed")
    shown = repo.run("show", wrote["id"][:8]).stdout
    ask("memory", "revise", wrote["id"], "-", input="\ufeff-Os is the default.\r\n")
    [atom] = ask("memory", "list", "--tag", "ci")["atoms"]

    for words in ("-O2 is", "decision", "c, ci", "build.md", "-O3", "observed, confidence 0.5"):
        assert words in shown
    assert (atom["text"], atom["alternatives"]) == ("-Os is the default.", ["-O3"])
    assert f"(by {atom['id']})" in repo.run("memory", "history", wrote["id"]).stdout


def test_a_person_can_overrule_the_secret_check(repo, ask):
    refused = repo.run("remember", SECRET)

    assert refused.returncode == 1
    assert "s3cr3t" not in refused.stdout + refused.stderr
    assert ask("remember", SECRET, "--allow-sensitive")["outcome"] == "added"


def test_a_write_that_git_ignores_warns(repo):
    repo.write(".gitignore", ".knowledge/\n")

    assert "warning: Git ignores" in repo.run("remember", "Tea is at four.").stderr


@pytest.mark.parametrize(("flags", "left"), [((), 1), (("--both-hold",), 2)])
def test_a_conflict_fails_the_check_until_it_is_resolved(repo, kb, flags, left):
    first = kb.memory.remember("Use port 80.", title="Port")
    second = repo.run("remember", "Use port 81.", "--title", "Port").stdout
    check = repo.run("memory", "conflicts", "--check")

    assert f"conflicts with {first.id}" in second
    assert check.returncode == 1
    assert "port 80" in check.stdout
    assert "2 records" in repo.run("status").stdout
    assert "port 81" in repo.run("memory", "resolve", first.id, *flags).stdout
    assert repo.run("memory", "conflicts", "--check").returncode == 0
    assert len(kb.memory.list()) == left


def test_suggestions_do_not_fail_the_check(repo, model, kb):
    kb.memory.remember("Deploys happen every Friday afternoon.")
    kb.memory.remember("Each Friday, in the afternoon, is when we do deploys.")
    done = repo.run("memory", "conflicts", "--suggest", "--check")

    assert done.returncode == 0
    assert "Not yet judged" in done.stdout


def test_a_diff_keeps_text_from_becoming_markup(repo, kb):
    old = kb.memory.remember("Tea is at four.")
    repo.commit()
    kb.memory.remember("<img src=x>\n# [a](b) @team", supersedes=old.id)
    markdown = repo.run("memory", "diff", "main", "--markdown").stdout

    assert r"&lt;img src=x&gt; \#&#8203; \[a\](b) @&#8203;team" in markdown
    assert "### Superseded" in markdown
    assert "Tea is at four. [superseded]" in repo.run("memory", "diff", "main").stdout


def test_an_export_is_imported_elsewhere_without_private_atoms(repo, make_repo, kb, ask):
    kb.memory.remember("茶 is at four.", tags="tea")
    kb.memory.remember("A zebra.", visibility="private")
    lines, other = repo.run("memory", "export").stdout, make_repo("other")

    assert other.run("memory", "import", "-", input=lines).stdout.startswith("1 added")
    assert other.run("memory", "export").stdout == lines
    assert ask("memory", "export", "--output", "out.ndjson")["exported"] == 1
    assert ask("memory", "import", "out.ndjson")["duplicate"] == 1
    assert len(ask("memory", "export", "--audience", "private")["atoms"]) == 2


def test_tidying(repo, kb, ask):
    first = kb.memory.remember("Billing runs nightly.", tags="billing")
    kb.memory.remember("Invoices are PDF files.", tags="billing")
    state = kb.memory.remember("The migration is half done.", type="state")

    assert first.id in kb.memory.get(ask("memory", "synthesize", "billing")["id"]).sources
    assert "confirmed" in repo.run("memory", "confirm", first.id).stdout
    assert ask("memory", "retire", first.id, "--reason", "Hourly now")["status"] == "retired"
    assert "--apply" in repo.run("memory", "gc", "--days", "0").stdout
    assert kb.memory.get(state.id).status == "active"
    assert "Archived 1 atom" in repo.run("memory", "gc", "--days", "0", "--apply").stdout


def test_context_prints_the_pack_and_no_more(repo, kb):
    kb.memory.remember("Never deploy on Fridays.", type="constraint")
    tiny = repo.run("context", "--budget", "1")

    assert repo.run("context", "ship", "it").stdout == kb.context("ship it").text
    assert tiny.stdout == ""
    assert "too small" in tiny.stderr


def test_a_replacement_is_not_mistaken_for_the_atom_that_ended(repo, ask):
    old = ask("remember", "Tea is at four.", "--key", "tea")["id"]

    wrote = repo.run("remember", "Tea is at five.", "--key", "tea").stdout

    assert f"superseded 1 atom\n  replaces {old}" in wrote
    assert (
        f"[superseded] by {wrote.split()[0]}" in repo.run("memory", "list", "--status=all").stdout
    )
    assert "already recorded: Tea is at five." in repo.run("remember", "Tea is at five.").stdout
    assert "memory 2 (1 atom only in history)" in repo.run("status").stdout


def test_an_export_to_a_folder_is_refused(repo):
    done = repo.run("memory", "export", "--output", ".")

    assert (done.returncode, done.stderr.splitlines()[0]) == (2, "error: . is a folder.")
