"""The REST client, and that the loopback D1 has the limits that the other tests rely on."""

import httpx2
import pytest

from cdp_index.errors import ServiceError


@pytest.mark.parametrize(
    ("sql", "params", "said"),
    [
        ("SELECT 1 IN (" + ",".join("?" * 101) + ")", ["a"] * 101, "too many SQL variables"),
        (f"SELECT '{'a' * 100_000}'", [], "too long"),
        ("SELECT length(?)", ["a" * 2_000_001], "too big"),
        (" UNION ".join(["SELECT 1"] * 6), [], "too many terms"),
        ("SELECT ?; SELECT 2", ["a"], "multiple statements"),
        ("SELECT ?", [None], "Expected string"),
    ],
    ids=["parameters", "statement", "value", "compound", "several", "null"],
)
def test_what_d1_refuses_is_reported_in_its_words(d1, sql, params, said):
    with pytest.raises(ServiceError, match=said):
        d1.rows("public", sql, *params)


def test_a_busy_api_is_asked_again_and_a_blocked_one_says_when_to_return(d1):
    d1.behave(faults=[429, 503])
    assert d1.rows("public", "SELECT ? AS tag", "blue") == [{"tag": "blue"}]

    d1.behave(rate=0)
    with pytest.raises(ServiceError, match="five minutes"):
        d1.rows("public", "SELECT 1")
    assert len(d1.requests) == 1


def test_a_worker_shares_the_databases(d1, tmp_path):
    script = tmp_path / "worker.js"
    script.write_text(
        "export default { fetch: async (_, env) =>"
        " new Response(env.WORD + await env.INBOX.prepare('SELECT a FROM t').first('a')) }"
    )
    d1.rows("inbox", "CREATE TABLE t AS SELECT 'there' AS a")

    assert httpx2.get(d1.run_worker(script, {"WORD": "hi "})).text == "hi there"
    assert d1.rows("inbox", "SELECT a FROM t") == [{"a": "there"}]
