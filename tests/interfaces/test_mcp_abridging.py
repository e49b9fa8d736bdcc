import json

from talking import talk

from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import select_tools

FILLER = "".join(f"Line {number} says little.\n" for number in range(8))


def test_the_text_has_the_first_hit_whole_and_the_best_lines_of_the_others(repo, kb):
    for name in "abc":
        repo.write(f"{name}.md", f"# Pen {name}\n\n{FILLER}A zebra.\n\nIt eats.\n{FILLER}")
    fact = "The zebra is fed. " + "It is also brushed. " * 20 + "Never on Sundays."
    kb.memory.remember(fact)
    server = create_server(kb, select_tools())
    reply = talk(server, lambda client: client.call_tool("search", {"query": "zebra"}))
    whole, brief = reply.structured_content["hits"], json.loads(reply.content[0].text)["hits"]

    assert len(brief) == 4 and brief[0]["text"] == whole[0]["text"]
    assert fact in [hit["text"] for hit in brief]
    for full, hit in zip(whole[1:], brief[1:], strict=True):
        if hit["kind"] == "document":
            assert hit["cut"] and "zebra" in hit["text"] and FILLER in full["text"]
            assert hit["text"] == kb.show(f"{hit['path']}:{hit['line']}-{hit['end_line']}").text
