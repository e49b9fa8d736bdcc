"""`ingest feedback --file`: the shapes that real exports have."""

import json
import sqlite3
from contextlib import closing

import pytest
import xlsxwriter

from cdp_index import InputError, UsageError
from cdp_index.interfaces.cli.app import run

DESK = """Id,Subject,Description,Requester,Requester email,Assignee,Satisfaction Score,Created at,Plan
101,Export fails,The export times out for Zelda Quux,Zelda Quux,zq@example.com,Agent Nine,Bad,2026-03-01 10:00,platinum
102,Thanks,The new charts are easy to read,Yann Frob,yf@example.com,Agent Nine,Good,2026-03-02 10:00,platinum
103,Login,I cannot sign in on my tablet,Xia Blorp,xb@example.com,Agent Nine,Offered,2026-03-03 10:00,basic
"""  # noqa: E501
QUALTRICS = [
    "StartDate,EndDate,IPAddress,RecordedDate,ResponseId,RecipientEmail,Q1,Q2",
    "Start Date,End Date,IP Address,Recorded Date,Response ID,Recipient Email,"
    "How likely are you to recommend us?,What should we improve?",
    ",".join(['"{""ImportId"":""x""}"'] * 8),
    "2026-03-01 09:00:00,2026-03-01 09:05:00,192.0.2.1,2026-03-01 09:05:01,R_1,a@x.example,7,Sync",
]
MONKEY = """Respondent ID,Collector ID,Start Date,End Date,First Name,How satisfied are you?,Which do you use?,,Any other comments?
,,,,,Response,The web app on a laptop,Phone,Open-Ended Response
118,42,03/14/2026 09:00:00 AM,03/14/2026 01:05:00 PM,Zelda,Very satisfied,The web app on a laptop,,Sync
"""  # noqa: E501
ISSUE = {
    "number": 7, "title": "Sync", "body": "It hangs", "createdAt": "2026-03-01T10:00:00Z",
    "updatedAt": "2026-04-01T10:00:00Z", "id": "I_kw", "author": {"login": "octo", "id": "U_1"},
    "labels": [{"name": "bug", "description": "Something is not working"}],
    "comments": [{"body": "We are looking into it", "createdAt": "2026-03-02T10:00:00Z"}],
}  # fmt: skip
STORE = {"id": "a1", "attributes": {
    "rating": 2, "title": "Sync", "body": "It hangs", "createdDate": "2026-03-01T03:00:00-07:00",
}}  # fmt: skip


@pytest.fixture
def read(kb, tmp_path):
    def read(content, name="export.csv", **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return kb.ingest.feedback(tmp_path / name, **options)[0]

    return read


def tracked(repo):
    return "".join(each.read_text() for each in repo.path.glob(".knowledge/**/*.ndjson"))


def rows(kb):
    return sorted(
        (each.external_id, each.submitted_at[:16], each.rating, each.text)
        for each in kb.feedback.list().items
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\n".join(QUALTRICS), ("R_1", "2026-03-01T09:05", 4, "Sync")),
        ("\n".join(QUALTRICS[:2] + QUALTRICS[3:]), ("R_1", "2026-03-01T09:05", 4, "Sync")),
        (
            "Who,,What\nid,date,rating,text\n1,2026-03-01,5,Ok\nTotal,,8,",
            ("1", "2026-03-01T00:00", 5, "Ok"),
        ),
        (MONKEY, ("118", "2026-03-14T13:05", 5, "Sync")),
        (json.dumps([ISSUE]), ("7", "2026-03-01T10:00", None, "Sync\n\nIt hangs")),
        (json.dumps(ISSUE), ("7", "2026-03-01T10:00", None, "Sync\n\nIt hangs")),
        (json.dumps({"data": [STORE]}), ("a1", "2026-03-01T10:00", 2, "Sync\n\nIt hangs")),
        (
            "Reviews\n\nid;Timestamp;Stars;Review\n1;2026/03/01 1:00:00 PM EST;★★★☆☆;Slow, buggy",
            ("1", "2026-03-01T18:00", 3, "Slow, buggy"),
        ),
    ],
)
def test_an_export_is_read_with_no_flags(kb, read, content, expected):
    read(content)

    assert rows(kb) == [expected]


def test_a_workbook_is_read_from_its_likeliest_sheet(kb, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_row(0, 0, ["Made by", "the survey tool"])
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["ID", "Date", "Rating", "Comment"])
        sheet.write_row(1, 0, [1, 46082.5, 4, "Sync"])

    kb.ingest.feedback(path)

    assert rows(kb) == [("1", "2026-03-01T12:00", 4, "Sync")]


@pytest.mark.parametrize(
    "cell", ["4", "4.0", "4/5", "4 stars", "⭐⭐⭐⭐", "4 - Good", "FOUR", "Agree"]
)
def test_a_rating_in_any_spelling(kb, read, cell):
    read(f"rating,text\n{cell},Sync")

    assert rows(kb)[0][2] == 4


@pytest.mark.parametrize(
    ("cells", "scale", "expected"),
    [((0, 7, 10), None, (0, 10)), ((1, 4, 7), "1-7", (1, 7)), ((20, 95), "0-100", (0, 100))],
)
def test_a_rating_keeps_its_own_scale(kb, read, cells, scale, expected):
    synced = read("score,text\n" + "".join(f"{each},Sync\n" for each in cells), scale=scale)

    found = kb.sql("SELECT score, scale_low, scale_high FROM feedback_items ORDER BY 1").rows
    assert [tuple(row) for row in found] == [(each, *expected) for each in cells]
    assert synced.scale == expected


def test_only_what_was_taken_or_kept_reaches_git(kb, repo, read):
    synced = read(DESK)

    assert synced.columns["author"] == ["Requester", "Requester email"]
    assert [row[2] for row in rows(kb)] == [1, 5, None]
    for private in ("Zelda", "Quux", "example.com", "Agent Nine", "platinum"):
        assert private not in tracked(repo)
    assert read(DESK, keep="plan").changed == 3
    assert "platinum" in tracked(repo)
    for flag in ("keep", "id", "text"):
        with pytest.raises(UsageError, match="never tracked"):
            read(DESK, **{flag: "Requester email"})


def test_a_renamed_and_longer_file_adds_only_what_is_new(repo, read):
    undated = "Feedback\nToo slow\nToo slow\nNo dark mode\n"
    assert read(undated).added == 3
    before = tracked(repo)

    assert (read(undated, "export (1).csv").unchanged, tracked(repo)) == (3, before)
    again = read(undated.replace("\n", "\nToo dear\n", 1), "march.csv")
    assert (again.source, again.added, again.unchanged) == ("export", 1, 3)


def test_unrelated_files_with_the_same_ids_do_not_replace_each_other(kb, read):
    other = "id,text,date\n101,The app is too dear,2026-01-01"
    read(DESK)

    with pytest.raises(InputError, match="--source export"):
        read(other)
    assert read(other, "store.csv").added == 1
    assert len(rows(kb)) == 4


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        ("A,B\nit is far too slow,we will look at it", "'A', 'B'.*--text", {"text": "a"}),
        ("Rate our speed,Rate our price,text\n2,3,Ok", "price'.*--rating", {"rating": "none"}),
        ("date,text\n01/02/2026,Sync", "line 2.*--date-order", {"date_order": "day-first"}),
        ("sku,colour\n12,red", "no column that looks like text.*--text", {"text": "colour"}),
    ],
)
def test_it_stops_where_it_cannot_tell(kb, read, content, message, options):
    with pytest.raises(InputError, match=f"(?s){message}"):
        read(content)

    assert not rows(kb)
    assert read(content, **options).added == 1


def test_a_first_response_is_not_taken_for_a_header(read):
    with pytest.raises(InputError, match="has no header"):
        read("It crashes when I open it,2\nIt is far too slow for me,1\n")


def test_broken_json_is_not_read_as_a_column_of_text(read):
    with pytest.raises(InputError, match="line 1 is not valid JSON"):
        read('// saved today\n[{"text": "Slow"}]', "export.json")


def test_what_is_passed_over_is_counted(read):
    synced = read("id,rating,text\n1,2,Slow\n1,2,Slow\n2,,\n3,soon,Dear\n")

    assert synced.added == 2
    for said in ("repeat an earlier row's id were skipped: 1", "at line 4", "at line 5"):
        assert said in " ".join(synced.warnings)


def test_settings_name_columns(kb, repo, read):
    repo.write("knowledge.json", '{"sources": {"feedback": {"text": ["Subject"], "area": "Plan"}}}')

    read(DESK)

    assert [each.text for each in kb.feedback.list(area="basic").items] == ["Login"]


def test_triage_and_forgetting_outlast_another_import(kb, repo, read, monkeypatch):
    read(DESK)
    monkeypatch.chdir(repo.path)

    assert run(["feedback", "triage", "102", "--status", "planned"]) == 0
    assert run(["forget", "--email", "zq@example.com", "--yes"]) == 0

    again = read(DESK, "later.csv")
    assert (again.added, again.forgotten) == (0, 1)
    assert "times out" not in tracked(repo)
    assert kb.feedback.show("102").triage == "planned"


def test_only_what_was_reviewed_reaches_a_public_copy(kb, repo, read, tmp_path, monkeypatch):
    repo.write("knowledge.json", '{"sources": {"feedback": {"review": true}}}')
    assert read(DESK).withheld == 3
    assert "charts" not in tracked(repo)
    monkeypatch.chdir(repo.path)

    assert run(["feedback", "review", "102", "--visibility", "public", "--yes"]) == 0
    kb.publish.sqlite(copy := tmp_path / "copy.sqlite", "public")

    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("SELECT rating FROM feedback_items").fetchall() == [(5,)]
    assert b"easy to read" in copy.read_bytes()
    assert b"times out" not in copy.read_bytes()


def test_the_command_says_what_it_took(repo, monkeypatch, capsys):
    repo.write("desk.csv", DESK)
    monkeypatch.chdir(repo.path)

    assert run(["ingest", "feedback", "--file", "desk.csv", "--dry-run"]) == 0

    printed = capsys.readouterr().out
    assert "text: 'Subject', 'Description'" in printed
    assert "rating: 'Satisfaction Score', from 1 to 5" in printed
    assert not tracked(repo)


@pytest.mark.parametrize("command", ["feedback", "typeform"])
def test_one_and_zero_are_yes_and_no(kb, tmp_path, command):
    (path := tmp_path / "survey.csv").write_text(
        "#,Would you recommend us?,What could be better?,Submit Date (UTC)\n"
        "a,1,Nothing at all,2026-03-01\nb,0,The export,2026-03-02\n"
    )

    getattr(kb.ingest, command)(path)

    assert [row[2] for row in rows(kb)] == [None, None]


def test_a_typeform_file_that_says_nothing_is_refused(kb, tmp_path):
    (path := tmp_path / "survey.csv").write_text("#,content,Submit Date (UTC)\na,Slow,2026-03-01\n")

    with pytest.raises(InputError, match="ingest feedback"):
        kb.ingest.typeform(path)

    assert not rows(kb)


def test_a_quoted_number_in_a_delivery_is_a_rating(kb, tmp_path):
    field = {"id": "f", "type": "rating"}
    response = {
        "token": "t", "submitted_at": "2026-03-01T10:00:00Z", "definition": {"fields": [field]},
        "answers": [{"type": "number", "number": "2", "field": field}],
    }  # fmt: skip
    (path := tmp_path / "hook.json").write_text(json.dumps({"form_response": response}))

    kb.ingest.typeform(path)

    assert rows(kb)[0][2] == 2
