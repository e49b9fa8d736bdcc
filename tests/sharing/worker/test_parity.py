"""The Worker answers as the local server does from an export of the same records."""

import json
from datetime import date, timedelta

import pytest
from hosting import answers, deploy
from loopback.typeform import response
from serving import BEARER, over_http

import cdp_index
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import reading_tools

DOCUMENTS = {
    "docs/retries.md": "---\ntags: [ops]\n---\n# Retries\n\nThe retryPolicy backs off.\n\n"
    "## Flags\n\nPass --cfg to job-7, as IT asked.\n\n" + "A queue holds failed jobs.\n\n" * 90,
    "docs/near.md": "# Near\n\nPass --cfg-file to job-7-b. Its retry policy is a queue.\n",
    "docs/adr/0001-old.md": "---\nstatus: superseded\nsuperseded_by: 0002-new.md\n---\n"
    "# Queue\n\nThe queue is a table. A table queue is simple.\n",
    "docs/adr/0002-new.md": "---\nstatus: accepted\n---\n# Broker\n\nThe queue is a broker.\n",
    "docs/languages.md": "# Café\n\n東京都の天気。 สวัสดีครับ हिन्दी naïve Über_größe 🎉️party\n",
    "docs/signs.md": "# Signs\n\nC++ v4.7.2 has `?`, a ?? b, x <=> y. Łódź ﬁnance Отчёт שָׁלוֹם\n",
    "docs/plain.md": "# Plain\n\nC# 4.7.2 on .NET has => too. Lodz finance отчет שלום Mueller\n",
    "docs/long.md": "# Long\n\n" + "".join(f"Line {n} is é{'é' * 40}.\n" for n in range(600)),
    "projects/web/knowledge.json": "{}",
    "projects/web/page.md": "# Page\n\nThe web queue is short.\n",
    "projects/app/knowledge.json": "{}",
    "projects/app/screen.md": "# Screen\n\nThe app queue is long.\n",
}
QUERIES = [
    "queue", "table queue", "how do failed jobs back off?", "retryPolicy", "retry_policy", "--cfg",
    "job-7", "what did IT ask about job-7", "queue -broker", '"failed jobs" queue', "-Wall",
    '"jobs failed" queue', '"jobs failed"', 'queue -"a table"', "東京", "京", "สวัสดี", "हिन्दी",
    "CAFE", "über_GRÖßE", "🎉️party", "the", "", " ", '"', "*", "(a OR", "NEAR(a b)", "title:x",
    "a\0b", "'; --", ":match ?1", "\\", "queue " * 1500, "x" * 10_001, "line é",
    " ".join(f"w{n} queue" for n in range(200)), "“failed jobs”", "zebra queue gnu okapi",
    "??", "what is <=>?", "the `?` sign", "a --", "written in C++", "has -C#", ".net has", "4.7.2",
    "on v4.7.2", '"v4.7.2"', "Łódź", "lodz", "ＦＩＮＡＮＣＥ", "ОТЧЁТ", "שָׁלוֹם", "Müller", "İ™ ½",
]  # fmt: skip


@pytest.fixture
def compare(d1, repo, kb, tmp_path):
    """Give a function that asserts equal replies to some calls, and returns them."""

    def run(calls):
        url = deploy(d1, repo, kb, audiences=["internal"])
        hosted = answers(over_http(f"{url}/mcp", BEARER), calls)
        with cdp_index.open_database(kb.export(tmp_path / "a.sqlite", "internal").path) as copy:
            local = answers(create_server(copy, reading_tools()), calls)
        for call, ours, theirs in zip(calls, hosted, local, strict=True):
            assert not any(each.get("later") for each in (ours, *ours.get("hits", ())))
            assert comparable(ours) == comparable(theirs), str(call)[:200]
        return hosted

    return run


def comparable(reply):
    if "error" in reply:
        return reply["error"]["code"]
    # The Worker has the field `later`, but looks for no notes to put in it.
    for each in (reply, *reply.get("hits", ())):
        if "later" in each:
            each["later"] = []
    # The local server adds why it has no model.
    notice = {"notice": "quoted words" in (reply["notice"] or "")} if "notice" in reply else {}
    return json.loads(json.dumps(reply | notice), parse_float=lambda text: round(float(text), 5))


def searches(*arguments):
    return [("search", {"mode": "lexical"} | each) for each in arguments]


def test_documents_rank_and_read_alike(compare, repo):
    for path, text in DOCUMENTS.items():
        repo.write(path, text)
    filters = [
        {"tag": "#OPS"}, {"path": "./docs/adr"}, {"status": "superseded"}, {"kind": "memory"},
        {"limit": 1}, {"limit": "2"}, {"project": "web"}, {"project": "nowhere"}, {"limit": 0},
        {"as_of": "2020-02-30"}, {"as_of": "3d ago"}, {"colour": "red"}, {"tag": None}, {"tag": 3},
        {"since": "2020-01-01"}, {"until": "2020-01-01"}, {"until": "today"}, {"since": "soon"},
    ]  # fmt: skip
    references = [
        "docs/retries.md", "./docs/../docs/near.md", "docs\\near.md:3", "docs/retries.md:4-6",
        "docs/long.md", "docs/long.md:590-", "docs/near.md:99", "docs/near.md:3-1", "", "no.md",
        "docs/adr/0001-old.md", "../docs/near.md",
    ]  # fmt: skip
    replies = compare(
        searches(*({"query": each} for each in QUERIES))
        + searches(*({"query": "queue"} | each for each in filters))
        + [("show", {"reference": each}) for each in references]
        + [("search", {}), ("remember", {"text": "No."})]
    )

    paths = [hit["path"] for hit in replies[1]["hits"]]
    assert paths.index("docs/adr/0002-new.md") < paths.index("docs/adr/0001-old.md")
    assert sum("error" in each for each in replies[: len(QUERIES)]) == 1


def test_disputes_and_superseded_atoms_rank_alike(compare, kb):
    remember = kb.memory.remember
    old = remember("Deploys run on Fridays.", key="deploys").id
    before = kb.show(old).occurred_at
    new = remember("Deploys run on Tuesdays.", key="deploys", tags=["ops"], type="decision").id
    sides = [remember(f"The cache lasts {n} minutes.", "Cache").id for n in range(45)]
    both = [remember(f"The limit is {n} calls.", "Limit").id for n in (10, 20, 30)]
    kb.memory.resolve(both[0], [both[1]], "both-hold")
    small = remember("User prefers small commits.", "Style").id
    remember("User prefers short PR descriptions.", "Style")
    remember("A warm cache helps when many readers come at once in the morning.")
    replies = compare(
        searches(
            {"query": "deploys"},
            {"query": "deploys", "as_of": before},
            {"query": "cache", "limit": 2},
            {"query": "deploys", "status": "superseded"},
            {"query": "deploys", "type": "Decision", "tag": "ops"},
            {"query": "cache lasts 3 minutes"},
            {"query": "cache", "as_of": kb.show(sides[2]).occurred_at},
            {"query": "limit"},
            {"query": "limit 10"},
            {"query": "small commits"},
            {"query": "which commits does the user prefer"},
            {"query": "user prefers"},
        )
        + [("show", {"reference": each}) for each in (old, new, new[:10].upper())]
    )

    assert [[hit["id"] for hit in each["hits"]] for each in replies[:2]] == [[new], [old]]
    assert [each["hits"][0]["id"] == small for each in replies[9:12]] == [True, False, False]
    assert len(replies[2]["hits"]) == 2
    assert replies[2]["hits"][0]["id"] == sides[-1]
    assert replies[2]["hits"][0]["conflicts"]


def test_feedback_reads_alike(compare, typeform, kb):
    for n in range(12):
        text = f"The {'export' if n % 2 else 'login'} is slow {'again ' * n}"
        given = {"rating": n % 5 + 1, "area": ("Billing", "Search")[n % 2], "text": text}
        typeform.add(response(f"r{n}", f"2026-02-{n + 1:02}T08:00:00Z", **given))
    kb.ingest.typeform()
    kb.feedback.triage("r3", status="planned", note="Soon.", tags=["b", "a"])
    calls = [
        {}, {"limit": 3}, {"rating": 2}, {"area": " Billing"}, {"since": "2026-02-06T09:00+02:00"},
        {"triage": "Planned"}, {"triage": "odd"}, {"id": "r3"}, {"id": "none"}, {"action": "show"},
        {"offset": 10}, {"tag": "#A"}, {"note": "soon"}, {"severity": "x"}, {"action": "areas"},
        {"query": "slow export"}, {"query": "slow", "rating": 1}, {"query": "slow", "area": "x"},
    ]  # fmt: skip
    assert compare([("feedback", each) for each in calls])[0]["total"] == 12


def test_analytics_read_alike(compare, kb, tmp_path):
    rows = ["metric,period_start,period_end,value,dimensions"]
    for n in range(30):
        start, end = (date(2026, 2, 1) + timedelta(days) for days in (n, n + 1))
        rows.append(f"visitors,{start},{end},{n * 7 % 11 + 0.5},")
        for name, key, value in (
            *(("pageviews", "path", f"/{each}") for each in "ab"),
            *(("funnel_buy", "step", each) for each in ("1. See", "2. Pay")),
        ):
            dimensions = json.dumps({key: value}).replace('"', '""')
            rows.append(f'{name},{start},{end},{n + ord(value[-1])},"{dimensions}"')
    for n in range(6):
        start, end = (date(2026, 1, 26) + timedelta(weeks=weeks) for weeks in (n, n + 1))
        rows.append(f"signups,{start},{end},{n * n},")
    (tmp_path / "metrics.csv").write_text("\n".join(rows))
    kb.ingest.posthog(tmp_path / "metrics.csv")
    calls = [
        {"metric": metric, "since": since}
        for metric in (None, "visitors", "PageViews", "funnel_buy", "signups", "none")
        for since in ("2026-02-20", "2026-02-05", "2020-01-01", "7d", "soon")
    ]
    calls += [
        {"metric": "pageviews", "since": "2026-02-20", "where": {"path": p}} for p in ("/a", "/z")
    ]

    replies = compare([("analytics", each) for each in calls])
    assert [each["metric"] for each in replies[0]["metrics"] if each["change"]]
    assert len(replies[10]["metrics"][0]["slices"]) == 2
