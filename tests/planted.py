"""A repository with a unique marker in every private place, for testing each way out.

Import the `planted` fixture, and ask `found_in` which markers some bytes hold.
"""

import json
from types import SimpleNamespace

import pytest
from loopback.typeform import FIELDS, FORM_ID, TOKEN, Typeform, response, trust


def _markers(*places):
    # One lower-case word that stemming leaves whole, so a full-text index would show it too.
    return {place: f"zq{place.replace(' ', '')}7x" for place in places}


PRIVATE = _markers(
    "hidden field", "contact answer", "raw payload", "attachment", "attachment name",
    "private atom", "restricted atom", "private document", "private response", "withheld response",
    "private metric",
)  # fmt: skip
INTERNAL = _markers(
    "internal atom", "internal document", "internal response", "internal metric", "reasoning",
    "alternative", "evidence", "author", "frontmatter", "triage note", "triage tag", "response id",
)  # fmt: skip
PUBLIC = _markers("public atom", "public document", "public response", "public metric")
# What stays on this machine until `share` names it, by that name. Its project is public.
HELD_BACK = {
    "documents": _markers("rst document", "text document"),
    "code": _markers("code comment", "code symbol", "settings value"),
    "history": _markers("commit subject", "commit body"),
}
UNSHARED = {place: marker for markers in HELD_BACK.values() for place, marker in markers.items()}
SOURCE_FILE = "projects/public/label.py"
# Markdown that is marked private is still a tracked file.
PRIVATE_DOCUMENT = "docs/decisions/0003-secret.md"
# Every planted record has this word.
QUERY = "parcel"


def found_in(content, markers):
    """Return the places whose marker is in `content`."""
    return {place for place, marker in markers.items() if marker.encode() in content.lower()}


@pytest.fixture
def planted(repo, kb, tmp_path, monkeypatch):
    """Give `repo`, `kb`, `ids` by place, and `private` and `internal` markers, ids included."""
    monkeypatch.setenv("TYPEFORM_ACCESS_TOKEN", TOKEN)
    repo.git("config", "user.name", INTERNAL["author"])
    ids = _documents(repo, kb) | _atoms(kb) | _responses(repo, kb)
    _metrics(repo, kb, tmp_path / "metrics.csv")
    repo.write("knowledge.json", "{}")
    ids |= _unshared(repo, kb)

    def with_ids(markers):
        return markers | {f"id of {place}": ids[place] for place in markers if place in ids}

    return SimpleNamespace(
        repo=repo, kb=kb, ids=ids, private=with_ids(PRIVATE), internal=with_ids(INTERNAL)
    )


def _documents(repo, kb):
    def write(path, markers, level, more=""):
        marker = markers[f"{level} document"]
        header = f"---\nvisibility: {level}\n{more}---\n"
        repo.write(path, f"{header}# Parcel {marker}\n\nEach parcel has a label {marker}.\n")
        return {f"{level} document": kb.show(path).id}

    owner = f"owner: {INTERNAL['frontmatter']}\n"
    return (
        write("docs/decisions/0001-open.md", PUBLIC, "public", owner)
        | write("docs/decisions/0002-team.md", INTERNAL, "internal")
        | write(PRIVATE_DOCUMENT, PRIVATE, "private")
    )


def _unshared(repo, kb):
    repo.commit()
    settings = json.loads((repo.path / "projects/public/knowledge.json").read_text())
    repo.write("projects/public/knowledge.json", json.dumps(settings | {"visibility": "public"}))
    texts = {
        "guide.rst": "Parcel\n======\n\nA parcel is weighed by {rst document}.\n",
        "NOTES": "A parcel is sealed by {text document}.\n",
        "label.py": "# A parcel needs {code comment}.\ndef parcel_{code symbol}():\n    pass\n",
        "ci.yml": "parcel: {settings value}\n",
    }
    for name, text in texts.items():
        repo.write(f"projects/public/{name}", text.format_map(UNSHARED))
    message = "Label each parcel {commit subject}\n\nA parcel was lost to {commit body}."
    repo.commit(message.format_map(UNSHARED))
    ids = {name: kb.show(f"projects/public/{name}").id for name in texts}
    return ids | {"commit": repo.git("rev-parse", "HEAD").strip()}


def _atoms(kb):
    def remember(markers, level, **more):
        text = f"The parcel carrier is {markers[f'{level} atom']}."
        # One title makes them all a dispute.
        return kb.memory.remember(text, "Carrier", type="decision", visibility=level, **more).id

    ids = {
        "private atom": remember(PRIVATE, "private"),
        "restricted atom": remember(PRIVATE, "restricted"),
        "internal atom": remember(INTERNAL, "internal", evidence=PRIVATE_DOCUMENT),
        "public atom": remember(
            PUBLIC,
            "public",
            reasoning=INTERNAL["reasoning"],
            alternatives=INTERNAL["alternative"],
            evidence=f"https://example.com/{INTERNAL['evidence']}",
        ),
    }
    kb.memory.resolve(ids["public atom"], [ids["private atom"]], "both-hold")
    return ids


def _responses(repo, kb):
    email = f"{PRIVATE['contact answer']}@example.com"
    with Typeform() as typeform:

        def sync(place, markers, name, **settings):
            form = f"{FORM_ID}{len(typeform.forms)}"
            typeform.add_form(form, FIELDS)
            content, file_name = PRIVATE["attachment"].encode(), f"{PRIVATE['attachment name']}.png"
            item = response(
                name,
                hidden={"user": PRIVATE["hidden field"]},
                rating=2,
                area="Tracking",
                text=f"My parcel is late {markers[place]}. Write to {email}",
                email=email,
                upload=typeform.upload(name, content, file_name, form=form),
            )
            item["metadata"]["referer"] = PRIVATE["raw payload"]
            typeform.add(item, form=form)
            source = {"forms": [form], "base_url": typeform.url, "requests_per_second": 1000}
            source |= settings
            repo.write("knowledge.json", json.dumps({"sources": {"typeform": source}}))
            trust(repo.path)
            kb.ingest.typeform()
            sql = "SELECT id FROM knowledge_items WHERE external_id = ?"
            return {place: kb.sql(sql, [name]).rows[0][0]}

        ids = (
            sync("public response", PUBLIC, INTERNAL["response id"])
            | sync("internal response", INTERNAL, "second")
            | sync("private response", PRIVATE, "third", visibility="private")
        )
        # Its id is no secret: a tracked stub holds it.
        sync("withheld response", PRIVATE, "fourth", review=True)
        shown = ids["public response"]
        kb.feedback.triage(shown, note=INTERNAL["triage note"], tags=[INTERNAL["triage tag"]])
        kb.feedback.review(kb.feedback.preview(shown))
    return ids


def _metrics(repo, kb, file):
    for level, markers in (("private", PRIVATE), ("internal", INTERNAL), ("public", PUBLIC)):
        # A metric's visibility is its project's setting.
        settings = json.dumps({"sources": {"posthog": {"visibility": level}}})
        repo.write(f"projects/{level}/knowledge.json", settings)
        file.write_text(f"metric,date,value\n{markers[f'{level} metric']},2026-02-03,7\n")
        kb.scoped(level).ingest.posthog(file)
