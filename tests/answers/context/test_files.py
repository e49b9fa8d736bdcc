import json

import pytest

import cdp_index
from cdp_index.answers.context.task import MAX_TASK_CHARS
from cdp_index.answers.context.tokens import count_tokens

BILLING = '''"""Charging customers."""


def round_total(cents):
    """Round half up, as the tax office asks."""
    whole = cents // 100
    rest = cents % 100
    if rest >= 50:
        whole += 1
    return whole


def send_invoice(customer):
    """Mail the invoice as a PDF."""
    if not customer.address:
        raise ValueError("Customer has no postal address on record")
    letter = customer.render()
    letter.post()
    return letter
'''


@pytest.fixture
def shop(repo, kb):
    repo.write("shop/billing.py", BILLING)
    repo.write("shop/cart.go", "package shop\n\nfunc AddItem(basket Basket) {}\n")
    repo.write("shop/stock.ts", "export function reserve(sku: string) {}\n")
    repo.write("shop/gate.py", "def admit(visitor):\n    return visitor.ticket\n")
    repo.write("tests/test_billing.py", "def test_send_invoice():\n    send_invoice(invoice)\n")
    repo.commit("Start")
    return kb


def paths(pack):
    return [file.path for file in pack.files]


def test_the_definition_that_fits_is_named_and_comes_before_its_test(shop):
    pack = shop.context("The invoice is sent twice")
    first = pack.files[0]

    assert paths(pack) == ["shop/billing.py", "tests/test_billing.py"]
    assert (first.line, first.symbol, first.reason) == (13, "send_invoice", "matches invoice")
    assert '## Start from\n- [shop/billing.py:13 send_invoice] "matches invoice"\n' in pack.text
    assert shop.context("mitochondrial protein folding").files == []


def test_five_files_are_given_if_as_many_match(repo, kb):
    for number in range(8):
        repo.write(f"part{number}.c", "int checksum(void);\n")

    assert paths(kb.context("checksum")) == [f"part{number}.c" for number in range(5)]


@pytest.mark.parametrize(
    "mention",
    [
        'File "/usr/lib/site-packages/shop/gate.py", line 2',
        r"at C:\Users\me\shop\gate.py:2:1",
        "See https://example.com/o/r/blob/main/shop/gate.py#L2",
        "It is somewhere in gate.py.",
        "\x1b[1m\x1b[31mshop/gate.py\x1b[0m:2: AssertionError",
    ],
)
def test_a_file_that_the_task_names_leads(shop, mention):
    first = shop.context(f"It crashes\n\n{mention}").files[0]

    assert first.path == "shop/gate.py"
    assert "the task names " in first.reason


def test_a_namesake_in_another_folder_is_not_named(shop):
    pack = shop.context('It crashes\n\nFile "/usr/lib/other/gate.py", line 2')

    assert not any("names" in file.reason for file in pack.files)


def test_a_test_that_the_title_names_leads(shop):
    assert paths(shop.context("tests/test_billing.py is flaky"))[0] == "tests/test_billing.py"


def test_an_error_message_leads_to_the_file_that_raises_it(shop):
    first = shop.context("Crash\n```\nValueError: Customer has no postal address\n```").files[0]

    assert first.symbol == "send_invoice"
    assert "has the wording '" in first.reason


def test_a_similar_commit_votes_for_its_file_past_a_rename(repo, shop):
    repo.write("shop/stock.ts", "export function reserve(sku: string, count: number) {}\n")
    repo.commit("Stop overselling during flash sales")
    commit = repo.git("rev-parse", "HEAD")[:8]
    repo.git("mv", "shop/stock.ts", "shop/shelf.ts")
    repo.commit("Tidy")
    pack = shop.context("We are overselling in flash sales again")

    assert paths(pack) == ["shop/shelf.ts"]
    assert f"{commit} (Stop overselling during flash sales)" in pack.files[0].reason
    assert [item.kind for item in pack.items] == ["commit"]
    assert f"[{commit}" in pack.text


def test_a_long_issue_is_read_for_its_telling_words(repo, shop):
    repo.write("docs/tax.md", "# Tax\n\nWe round a total half up, in cents.\n")
    noise = "\n".join(f"warning{number} from module{number}" for number in range(3000))
    issue = (
        '"Wrong" total -round\n<!-- Say which basket, and add the item. -->\n### Basket\n'
        f'```\n{noise}\n```\nIt says "no such thing", and the cents are off by half.'
    )
    pack = shop.context(issue)

    assert pack.files[0].symbol == "round_total"
    assert "shop/cart.go" not in paths(pack)
    assert "[docs/tax.md:" in pack.text


@pytest.mark.parametrize(
    "task", ['"', "-", "```", "<!-- -->", "NEAR(a b) OR *", "\0\ud800", "a" * 50_000, "缓存" * 9000]
)
def test_any_text_is_a_task(shop, task):
    assert shop.context(task).files == []


def test_a_task_past_the_limit_is_refused(shop):
    with pytest.raises(cdp_index.LimitError, match="200,000"):
        shop.context("x" * (MAX_TASK_CHARS + 1))


def test_a_task_comes_from_stdin(repo, shop):
    done = repo.run("context", "-", "--json", input="\ufeffInvoice bug\r\n\r\n--send fails\r\n")
    first = json.loads(done.stdout)["files"][0]

    assert list(first) == ["path", "line", "symbol", "reason"]
    assert first["path"] == "shop/billing.py"


def test_files_keep_to_the_budget_and_leave_room_for_a_constraint(shop):
    shop.memory.remember("An invoice is never deleted.", type="constraint")
    for budget in range(0, 300, 7):
        pack = shop.context("invoice", budget)

        assert count_tokens(pack.text) == pack.tokens <= budget
        assert len(pack.files) == 2
    assert pack.text.index("never deleted") < pack.text.index("## Start from")


def test_with_no_task_and_no_records_the_repository_is_introduced(repo, shop):
    lead = "Shop sells tickets to small theatres, online and at the door."
    repo.write("README.md", f"# Shop\n\n[![CI](https://example.com/ci.svg)](ci)\n\n{lead}\n")
    repo.write("docs/architecture.md", "# Architecture\n\nOne process.\n")
    repo.write("CHANGELOG.md", "# Changes\n\nNone yet.\n")
    pack = shop.context()

    assert [item.path for item in pack.items] == ["README.md", "docs/architecture.md"]
    assert (pack.items[0].line, pack.items[0].text) == (5, lead)
    assert "tests/test_billing.py" not in paths(pack)
    assert pack.files[0].reason == "changed by 1 of 1 recent commits"

    shop.memory.remember("Sell season tickets.", type="goal")
    assert [item.type for item in shop.context().items] == ["goal"]


def test_files_and_commits_out_of_view_are_not_named(repo, shop):
    with cdp_index.open(repo.path, audience="public") as outside:
        for task in (None, "send the invoice in shop/billing.py", "Start"):
            pack = outside.context(task)

            assert (pack.files, pack.text) == ([], "")
