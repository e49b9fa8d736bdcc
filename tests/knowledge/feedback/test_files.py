import csv
import io
import json

import pytest
import xlsxwriter

from cdp_index.errors import InputError
from cdp_index.knowledge.feedback.intake import Intake
from cdp_index.knowledge.feedback.raw import raw_store
from cdp_index.knowledge.feedback.submissions import Form
from cdp_index.providers.typeform.files import ingest_file
from cdp_index.providers.typeform.payloads import read_submission
from cdp_index.store.index.runs import Synced

DOWNLOAD = """\
#,Your name,Where can we write?,How would you rate us?,Which area?,Other,Email,In app,Other,\
What happened?,Your screenshot,Wer sind Sie?,user_id,plan,Response Type,Start Date (UTC),\
Stage Date (UTC),Submit Date (UTC),Network ID,Tags,Ending
r1,Markera Quux,markerb@example.com,5,Billing,,Email,In app,,"The pro export failed, says Markera",\
https://api.typeform.com/files/markerc.png,Markerd,markere-1,pro,completed,2026-02-03 08:14:00,,\
2026-02-03 08:15:00,markerf,,Thanks
r2,,,2,,Café,,In app,Post,'=it is slow for markere-2,,,markere-2,web,completed,\
2026-02-13 09:00:00,,2026-02-13 09:01:00,markerf,,Thanks
r3,,,1,,,,,,,,,,,partial,2026-02-14 09:00:00,2026-02-14 09:01:00,,markerf,,
"""
ITEMS = "SELECT i.external_id, i.occurred_at, rating, area FROM feedback_items f"
ITEMS += " JOIN knowledge_items i ON i.id = f.item_id ORDER BY 1"
EXPECTED = [
    ["r1", "2026-02-03T08:15:00.000000Z", 5, "billing"],
    ["r2", "2026-02-13T09:01:00.000000Z", 2, "café"],
]


@pytest.fixture
def ingest(kb, repo, tmp_path):
    def ingest(content, *, form=None, dry_run=False, **fields):
        if fields:
            repo.write("knowledge.json", json.dumps({"sources": {"typeform": {"fields": fields}}}))
        path = tmp_path / "responses"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        project = kb._access.projects().root
        return ingest_file(kb._access, project, path, form=form, dry_run=dry_run)

    return ingest


def tracked(repo):
    names = repo.git("ls-files", "--others", "--exclude-standard").splitlines()
    return "".join((repo.path / name).read_text() for name in names).lower()


def answers(kb):
    return {text for (text,) in kb.sql("SELECT answer_text FROM feedback_answers").rows}


def resaved(separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(csv.reader(io.StringIO(DOWNLOAD)))
    return file.getvalue()


def workbook():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate(csv.reader(io.StringIO(DOWNLOAD))):
            sheet.write_row(number, 0, cells)
    return file.getvalue()


def item(token="r1", score=9):
    given = [
        ("a", "ease", "opinion_scale", "number", score),
        ("b", "01F8", "short_text", "text", "Markera"),
        ("c", "02F8", "long_text", "text", "Slow, says Markera"),
    ]
    return {
        "token": token,
        "submitted_at": "2026-02-03T08:15:00Z",
        "answers": [
            {"field": {"id": id, "ref": ref, "type": type}, "type": kind, kind: value}
            for id, ref, type, kind, value in given
        ],
    }


def delivery(token, form="F1"):
    fields = [
        {"id": "a", "type": "opinion_scale", "title": "How easy?"},
        {"id": "b", "type": "short_text", "title": "Your name"},
    ]
    extra = {"form_id": form, "definition": {"id": form, "fields": fields}}
    return {"event_type": "form_response", "form_response": item(token) | extra}


@pytest.mark.parametrize(
    "content",
    [
        DOWNLOAD,
        "\ufeffOur export\n\n" + resaved(";"),
        resaved("\t") + "\n" + resaved("\t"),
        DOWNLOAD.replace("2026-02-03", "03.02.2026").replace("2026-02-13", "13.02.2026"),
        DOWNLOAD.replace(",5,", ",5.0,").replace("Submit Date (UTC)", "submit_date_utc"),
        DOWNLOAD + "Total,2\n",
        workbook(),
    ],
    ids=["plain", "titled", "appended", "dates", "spelling", "footer", "xlsx"],
)
def test_download_gives_feedback_and_nothing_private(ingest, kb, repo, content):
    (synced,) = ingest(content)

    assert kb.sql(ITEMS).rows == EXPECTED
    assert answers(kb) == {
        "5", "2", "Billing", "Café", "Email, In app", "In app, Post",
        "The pro export failed, says [contact]", "=it is slow for [contact]",
    }  # fmt: skip
    assert "marker" not in tracked(repo)
    assert "'Wer sind Sie?', 'user_id', 'plan'" in " ".join(synced.warnings)


def test_dry_run_and_second_import_change_nothing(ingest, repo):
    assert ingest(DOWNLOAD, dry_run=True)[0].added == 2
    assert tracked(repo) == ""
    ingest(DOWNLOAD)
    before = tracked(repo)

    assert ingest(DOWNLOAD)[0].unchanged == 2
    assert tracked(repo) == before


@pytest.mark.parametrize(
    ("title", "cells", "ratings"),
    [
        ("How likely are you to recommend us?", ["0", "5", "10"], [1, 3, 5]),
        ("Would you recommend us?", ["3", "5"], [2, 3]),
        ("Rate us from 1 to 7", ["1", "4", "7"], [1, 3, 5]),
        ("Rating", ["1", "n/a", "5"], [1, None, 5]),
        ("How many seats?", ["1", "5"], [None, None]),
    ],
)
def test_scale_is_read_from_title_and_answers(ingest, kb, title, cells, ratings):
    rows = "".join(f"r{number},{cell},2026-02-03\n" for number, cell in enumerate(cells))
    ingest(f"#,{title},Submit Date (UTC)\n{rows}")

    assert [row[2] for row in kb.sql(ITEMS).rows] == ratings


@pytest.mark.parametrize(
    ("cell", "text"),
    [("1,200.25", "1200.25"), ("1 200.25", "1200.25"), ("1.2E+3", "1200"), ("n/a", "n/a")],
)
def test_number_column_survives_other_spellings(ingest, kb, cell, text):
    rows = f"a;1.5;2026-02-03\nb;{cell};2026-02-03\nc;3;2026-02-03\n"
    ingest(f"#;Hours lost?;Submit Date (UTC)\n{rows}")

    assert answers(kb) == {"1.5", text, "3"}


def test_name_is_left_out_under_a_title_that_sounds_like_feedback(ingest, kb):
    ingest("#,Which name would you like shown?,Why?,Submit Date (UTC)\na,Quux,Slow,2026-02-03")

    assert answers(kb) == {"Slow"}


def test_sync_replaces_a_download_and_is_not_replaced_by_it(ingest, kb):
    ingest(DOWNLOAD)
    project, synced = kb._access.projects().root, Synced(provider="t", source="F1", project="root")
    with raw_store(kb._access.index.repo) as raw:
        intake = Intake(kb._access, project, project.settings.sources.typeform, raw, synced)
        intake.add(
            [read_submission(json.dumps(item()).encode(), Form("typeform", "F1", ()), "api")]
        )
        intake.commit()

    assert (synced.added, synced.changed, len(kb.sql(ITEMS).rows)) == (0, 1, 2)
    assert ingest(DOWNLOAD)[0].unchanged == 2


def test_mapping_overrides_guesses(ingest, kb):
    (synced,) = ingest(DOWNLOAD, type="In app", keep=["plan"], area="gone")

    assert {"pro", "web"} <= answers(kb)
    assert kb.sql("SELECT min(type) FROM knowledge_items").rows == [["email, in app"]]
    assert "`fields.area` names 'gone'" in synced.warnings[0]


def test_drop_that_cannot_be_checked_withholds_the_text(ingest, repo):
    assert ingest(DOWNLOAD, drop=["story_ref"])[0].withheld == 2
    assert "export" not in tracked(repo)


def test_listing_maps_by_ref_and_drops_what_could_be_a_name(ingest, kb):
    listing = {"items": [item(), item("r2", 0), {"token": "r3", "answers": None}, {}]}
    (synced,) = ingest(json.dumps(listing, indent=2), rating="ease")

    assert [row[2] for row in kb.sql(ITEMS).rows] == [5, 1]
    assert answers(kb) == {"9", "0", "Slow, says [contact]"}
    assert "response 4 was skipped" in " ".join(synced.warnings)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([delivery("r1"), delivery("r2", "F2")], indent=1),
        "\ufeff" + json.dumps(delivery("r1")) + "\r\n\r\n{cut\n" + json.dumps(delivery("r2", "F2")),
        json.dumps(delivery("r1"), indent=1) + "\n" + json.dumps(delivery("r2", "F2"), indent=1),
    ],
    ids=["list", "lines", "appended"],
)
def test_deliveries_go_to_their_own_forms(ingest, repo, content):
    assert [(each.source, each.added) for each in ingest(content)] == [("F1", 1), ("F2", 1)]
    assert "marker" not in tracked(repo)


def test_response_that_later_names_its_form_is_not_doubled(ingest, kb):
    ingest(DOWNLOAD)
    (synced,) = ingest(json.dumps(delivery("r1")))

    assert (synced.added, synced.changed, len(kb.sql(ITEMS).rows)) == (0, 1, 2)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("a,b\n1,2\n", "no header with the columns `#`"),
        ("#,Submit Date (UTC)\nr1,03/02/2026\n", "line 2: .* is ambiguous"),
        ('{"items": [', "not valid JSON"),
        ('{"code": "AUTHENTICATION_FAILED"}', "no Typeform response"),
        ('{"id": "Fb3xQ9", "fields": []}', "a form's questions, and no response"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=["columns", "date", "cut", "error", "form", "deep"],
)
def test_bad_file_is_explained(ingest, repo, content, problem):
    with pytest.raises(InputError, match=problem):
        ingest(content)
    assert tracked(repo) == ""


def test_a_response_of_choices_reads_without_generated_ids(ingest, kb):
    answers = [
        {"field": {"id": ref, "ref": ref}, "type": "choice", "choice": {"label": label}}
        for ref, label in (("plan", "Team"), ("01F8N53B82", "Weekly"))
    ]
    item = {"token": "r1", "submitted_at": "2026-02-03T08:15:00Z", "answers": answers}
    ingest(json.dumps({"items": [item]}))
    assert kb.feedback.show("r1").text == "plan: Team; Weekly"
