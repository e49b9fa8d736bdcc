"""Code, coloured by classes, since the policy allows no inline style."""

from html import escape

# Longer code is shown plain: some lexers take time that grows with the square of the length.
_LONGEST, _LONGEST_LINE = 50_000, 1000
# The first that starts a token's type gives its class.
_TOKENS = {
    "Token.Comment": "t-comment",
    "Token.Keyword": "t-keyword",
    "Token.Operator.Word": "t-keyword",
    "Token.Literal.String": "t-string",
    "Token.Literal.Number": "t-value",
    "Token.Name.Builtin": "t-value",
    "Token.Name.Attribute": "t-value",
    "Token.Name.Function": "t-name",
    "Token.Name.Class": "t-name",
    "Token.Name.Decorator": "t-name",
    "Token.Name.Tag": "t-name",
    "Token.Generic.Inserted": "t-string",
    "Token.Generic.Deleted": "t-removed",
    "Token.Generic.Prompt": "t-comment",
}
CLASSES = set(_TOKENS.values())


def coloured(code: str, language: str) -> list[str]:
    """Return each line of `code` as HTML."""
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    plain = code.split("\n")
    if not language or len(code) > _LONGEST or max(map(len, plain)) > _LONGEST_LINE:
        return [escape(line) for line in plain]
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return coloured(code, "")
    lines = [""]
    for token, text in lexer.get_tokens(f"{code}\n"):
        kind = str(token)
        name = next((name for start, name in _TOKENS.items() if kind.startswith(start)), None)
        pieces = map(escape, text.split("\n"))
        first, *rest = (f'<span class="{name}">{p}</span>' if name and p else p for p in pieces)
        lines[-1] += first
        lines += rest
    return lines[: len(plain)]
