"""How a pack with no task introduces a document."""

import pytest

LEAD = "Shop sells hats to people who have no time to go out."


@pytest.mark.parametrize(
    "above",
    [
        "Shop\n----\n",
        "# Shop\n",
        "# Shop\n\n## What is Shop?\n\n",
        "# Shop\n\nDual-licensed under MIT or the UNLICENSE, as you prefer.\n\n",
    ],
)
def test_the_lead_is_the_first_paragraph_about_the_project(repo, kb, above):
    repo.write(
        "README.md", f"{above}{LEAD}\n\nA later paragraph, which is long enough for prose.\n"
    )
    assert f'"{LEAD}"' in kb.context().text


@pytest.mark.parametrize("question", ["### Is it free?", '<h3 name="a">\nIs it free?\n</h3>'])
def test_one_answer_does_not_introduce_a_list_of_questions(repo, kb, question):
    answer = "Yes. See the guide's section on prices for the rest."
    repo.write("FAQ.md", f"## FAQ\n\n{question}\n\n{answer}\n")
    assert "Is it free?" in kb.context().text


def test_what_a_host_loads_by_itself_is_not_a_main_document(repo, kb):
    for name in ("README.md", "AGENTS.md", "CLAUDE.md"):
        repo.write(name, f"# Shop\n\n{LEAD}\n")
    assert [hit.path for hit in kb.context().items] == ["README.md"]
