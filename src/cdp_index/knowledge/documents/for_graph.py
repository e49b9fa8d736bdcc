"""SQL for the graph's joins. Each follows `knowledge_items`, whose `id` and `num` it uses."""

_IS_LOCAL = (
    "(links.kind = 'wikilink' OR links.target NOT GLOB 'http*://*' AND target NOT GLOB '#*')"
)
# Adds `header`, `frontmatter_json` and `superseded_by`. LEFT or CROSS goes before it.
JOIN_DOCUMENT = "JOIN documents ON item_id = id"
# Adds, as `links`, a row for each link that can lead to another file of the repository.
JOIN_LOCAL_LINKS = f"CROSS JOIN links ON item_num = num AND {_IS_LOCAL}"
HAS_LOCAL_LINK = f"EXISTS (SELECT 1 FROM links WHERE item_num = num AND {_IS_LOCAL})"
