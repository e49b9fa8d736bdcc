"""Finding secrets and personal email addresses in text.

Every pattern starts only at the edge of a run of its characters, and never goes back over an
unbounded one, so time is linear. None is compiled until a substring test says it could match.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

# After `password =`, a bare word is a variable in a program and the password itself in settings.
# In prose it may be either, or the rest of a sentence.
Form = Literal["prose", "program", "settings"]


class Found(NamedTuple):
    """What was found, and its slice of the text."""

    kind: str
    start: int
    end: int


# Each kind, the ways that it starts, and the pattern of the rest.
_KEYS = (
    ("Anthropic key", "sk-ant-", r"[\w-]{20,}"),
    ("OpenRouter key", "sk-or-", r"[\w-]{20,}"),
    ("OpenAI key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{20,}"),
    ("API key", "sk-", r"[A-Za-z0-9]{20,}"),
    ("Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}"),
    ("GitHub token", "github_pat_", r"\w{22,}"),
    ("GitLab token", "glpat- glrt- gldt- glptt-", r"[\w-]{20,}"),
    ("Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", r"\d[\w-]{9,}"),
    ("Slack webhook", "hooks.slack.com/services/", r"\w+/\w+/\w{16,}"),
    ("Discord webhook", "discord.com/api/webhooks/", r"\d+/[\w-]{30,}"),
    ("AWS access key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    ("Google key", "AIza ya29. GOCSPX-", r"[\w-]{28,}"),
    ("Hugging Face token", "hf_", r"[A-Za-z0-9]{30,}"),
    ("npm token", "npm_", r"[A-Za-z0-9]{30,}"),
    ("PyPI token", "pypi-Ag", r"[\w-]{40,}"),
    ("Docker token", "dckr_pat_", r"[\w-]{20,}"),
    ("SendGrid key", "SG.", r"[\w-]{16,}+\.[\w-]{16,}"),
    ("Typeform token", "tfp_", r"[A-Za-z0-9]{20}\w*"),
    ("PostHog key", "phx_ phs_", r"[A-Za-z0-9]{30,}"),
    ("Doppler token", "dp.pt. dp.st. dp.sa. dp.ct.", r"(?:[\w-]{1,35}\.)?[A-Za-z0-9]{30,}"),
    ("DigitalOcean token", "dop_v1_ doo_v1_", r"[a-f0-9]{40,}"),
    ("Shopify token", "shpat_ shpss_ shpca_", r"[a-fA-F0-9]{32,}"),
    ("Groq key", "gsk_", r"[A-Za-z0-9]{30,}"),
    ("xAI key", "xai-", r"[A-Za-z0-9]{40,}"),
    ("Perplexity key", "pplx-", r"[A-Za-z0-9]{40,}"),
    ("Replicate token", "r8_", r"[A-Za-z0-9]{30,}"),
    ("Linear key", "lin_api_", r"[A-Za-z0-9]{30,}"),
    ("Notion token", "ntn_", r"[A-Za-z0-9]{40,}"),
    ("Supabase key", "sbp_ sb_secret_", r"[A-Za-z0-9][\w-]{29,}"),
    ("Sentry token", "sntrys_ sntryu_", r"[\w+/=]{40,}"),
    ("Atlassian token", "ATATT3", r"[\w=-]{40,}"),
    ("Vault token", "hvs. hvb.", r"[\w-]{24,}"),
    ("age key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}"),
    ("JSON web token", "eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"),
)
# Most prose has neither `_` nor `-`, and so is tested against only a few starts.
_STARTS = [(start, kind, rest) for kind, starts, rest in _KEYS for start in starts.split()]
_UNDERSCORED = [key for key in _STARTS if "_" in key[0]]
_DASHED = [key for key in _STARTS if "-" in key[0]]
_BARE = [key for key in _STARTS if key not in _UNDERSCORED and key not in _DASHED]
# Each key but a web token has a run of 15 such characters, which most short texts lack.
_RUNS = bytes(chr(byte).isalnum() or chr(byte) in "_-+/=" for byte in range(128)) + bytes(128)
_SHORTEST = 15
_SHORTEST_RUN = b"\1" * _SHORTEST

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[^-]++|-(?!----))*+(?:-----END [A-Z0-9 ]{0,50}-----)?"
)
_URL_PASSWORD = r"://[^\s/:@\[]*+:([^\s/?#]{1,500})@[\w\[$<{]"
_HEADER = r"(?i)\b(?:bearer|authorization[\"']?: ?[\"']?(?:basic|token))[ \t]++([\w.~+/-]{12,}+=*)"
_ASSIGNMENT = r"(?<![\w.-])([\w.-]++)(?:\\?[\"'`]|\*\*)?([ \t]*+(?::=|=>|=(?!=)|:(?!:))[ \t]*+)"
# How each name below ends. A search for a literal is far faster than a look at every word.
_NAME_ENDS = ("pass", "password", "passwd", "passphrase", "pwd", "secret", "token", "key", "base")
_NAME_WORDS = ("pass", "pwd", "secret", "token", "key")
_BEFORE_SIGN = r"""(?=(?:\\?["'`]|\*\*)?[ \t]*+[:=]|["']\]|>| +")"""
# Code also has `env["NAME"] = …`, `name: str = …`, `#define NAME "…"` and `<name>…</name>`.
_DECLARATION = (
    r"""(?<![\w.-])([\w.-]++)((?:["']\]|:? [&\w]{1,20}) ?= ?(?=[bru]?["'])|>(?=[^<\s]{1,500}</)"""
    r"""|(?<=[A-Z]) +(?="[^"\s]+"$))"""
)
_VALUE = (
    r"""(?:\*\* |[bru](?=["']))?"""
    r"""(?:\\?(["']|`(?!\s))([^\n]{0,500}?)\\?\1|["']?([^\s"'`,;&]{1,500}))"""
)
_PASSWORD_NAME = r"(?:password|passwd|passphrase|pwd|_pass)$"
# Where a secret is given without a sign: words, one of which must be there, and a pattern whose
# `value` is the secret. If the pattern has a `name`, that must be a secret's. Where the words are
# common, the pattern starts with a literal: a leading `\b` would be tried at every character.
_QUOTED = r"""(?P<q>["'])(?P<value>[^"'\n]{1,500})(?P=q)"""
_WORD = r"""["']?(?P<value>[^\s"'`]{1,500})"""
_NAME = r"(?P<name>[\w.:-]{1,100}+)"
_ARGUMENTS = r"\b(?:[^\n|;&]|\\\n){0,300}?\s"
_POSITIONS = (
    ("mysql mariadb 7z", rf"\b(?:mysql\w*|mariadb[\w-]*|7z){_ARGUMENTS}-p(?=[^\s-]){_WORD}"),
    (
        "sshpass mongo login",
        rf"\b(?:sshpass|mongo\w*|(?:docker|podman|az) login){_ARGUMENTS}-p ?{_WORD}",
    ),
    ("sqlcmd", rf"\bsqlcmd{_ARGUMENTS}-P ?{_WORD}"),
    ("redis-cli", rf"\bredis-cli{_ARGUMENTS}(?:-a|--pass) {_WORD}"),
    (
        "curl",
        rf"""\bcurl{_ARGUMENTS}(?:-[a-z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =])"""
        rf"""["']?[^\s:"']{{0,99}}:{_WORD}""",
    ),
    ("--", rf"--{_NAME} (?=\S{{0,500}}[\d!@#%^]){_WORD}"),
    (
        "</",
        rf"<{_NAME}(?: [^<>]{{0,99}})?>\s{{0,99}}"
        rf"(?:<!\[CDATA\[)?(?P<value>[^<\s\]]{{1,500}})\S{{0,3}}\s*</",
    ),
    (
        "value",
        rf"""(?:name(?<!\wname)|key(?<!\wkey))["']?[=:] ?["']?{_NAME}["']?,?\s{{1,99}}"""
        rf"""["']?value["']?[=:] ?{_WORD}""",
    ),
    ("env", rf"ENV(?<!\wENV) {_NAME} {_WORD}"),
    (
        "env",
        rf"""(?:env|Env|ENV)[\w.]{{0,20}}\(["']{_NAME}["']"""
        rf"""(?:, ?(?:default=)?|\) (?:or|\|\|) ){_QUOTED}""",
    ),
    ("env", rf"env(?<!\wenv)\.{_NAME} (?:\|\||\?\?) {_QUOTED}"),
    ("password", rf"\b(?:(?:WITH|ENCRYPTED|LOGIN) PASSWORD|(?:with|encrypted) password) {_QUOTED}"),
    ("identified", rf"(?i:\bidentified (?:with \w+ )?by) {_QUOTED}"),
)
_POSITION_WORDS = {word for words, _ in _POSITIONS for word in words.split()}
_TOKEN_NAME = (
    r"(?:secret|token|secret_key_base"
    r"|(?:api|secret|private|access|account|auth|signing|encryption|master|license|role)_?key)$"
)
_REFERENCE = (
    r"^(?:[<\[{(%*…/~\\]|\$[{(A-Za-z_]|#\{|\.\.?/|![A-Z]|\w+://|arn:|(?:ENC|env|vault)[\[:])"
    r"|^[A-Za-z_][\w.:]*[(\[<]|^[A-Za-z_]+(?:\.[A-Za-z_]+)+$|^[A-Z]+(?:_[A-Z]+)+$"
    r"|^\^\d+\.\d+\.\d+$"
)
_PLACEHOLDER = (
    r"(?i)x{4}|\*{3}|\.{3}|…|•|example|placeholder|redacted|change[_-]?(?:me|it)|replace"
    r"|^your|[_ -]here$|^x+$|^\W*$"
    r"|^(?:(?:my|the|some|new|old|db|user|api|access|auth|client|secret)[_ -]?){0,3}"
    r"(?:password|passwd|pass|pwd|pw|secret|token|key|value)$"
    r"|^(?:true|false|yes|no|on|off|none|null|nil|undefined|empty|unset|required|optional|todo"
    r"|tbd|str|string|text|bytes|bool|boolean|any|secretstr|await|new)$"
)

_EMAIL = r"(?<![\w.%+/-])([\w.%+-]{1,64}+)@((?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24})(?![\w@-]|\.\w)"
_ROLES = (
    r"(?i)(?:^|[._+-])(?:abuse|accounts?|admin|alerts?|api|billing|bot|bugs|builds?|careers|ci"
    r"|compliance|contact|deploy|dev|devops|docs|dpo|eng|engineering|feedback|finance|git|hello"
    r"|help|helpdesk|hostmaster|hr|info|infra|invoices|jobs|legal|mail|maintainers|marketing"
    r"|news|newsletter|noreply|donotreply|reply|notifications?|office|oncall|on-call|ops|orders"
    r"|partners|payments|platform|postmaster|press|privacy|releases?|root|sales|security|service"
    r"|sre|support|team|test|ubuntu|user|username|webmaster|you)$"
)
# `logo@2x.png` is a file, and a service account is no person.
_NOT_MAIL = r"(?i)\.(?:png|jpe?g|gif|svg|webp|js|css|json|service|gserviceaccount\.com)$"

_compiled = cache(re.compile)


def find_secrets(text: str, *, form: Form = "prose") -> Iterator[Found]:
    """Yield the secrets in `text`, in order and without overlaps."""
    found = _keys(text)
    if "PRIVATE KEY" in text:
        found += _private_keys(text, form)
    # This is the one letter that grows in lower case, which would move every offset after it.
    lower = text.replace("İ", "I").lower()
    if "bearer" in lower or "authorization" in lower:
        found += _headers(text)
    if ":" in text or "=" in text or form != "prose":
        if "@" in text:
            found += _url_passwords(text)
        if any(word in lower for word in _NAME_WORDS):
            found += _assignments(text, lower, form)
    found += _positioned(text, lower)
    return _merged(found) if found else iter(())


def masked(text: str, *, keep_lines: bool = True, form: Form = "prose") -> str:
    """Return `text` without the secrets in it. With `keep_lines`, each line keeps its number."""
    pieces, at = [], 0
    for found in find_secrets(text, form=form):
        breaks = "\n" * text.count("\n", found.start, found.end) if keep_lines else ""
        pieces += [text[at : found.start], "[secret]", breaks]
        at = found.end
    return "".join([*pieces, text[at:]])


def find_emails(text: str) -> Iterator[Found]:
    """Yield the addresses in `text` that may be a person's: not a role's, nor a login."""
    for match in _compiled(_EMAIL).finditer(text) if "@" in text else ():
        start, end = match.span()
        before = text[max(0, start - 100) : start]
        is_login = _compiled(r"(?:://[^\s/]*|\b(?:ssh|scp|sftp) )\Z").search(before) or (
            _compiled(r":[\w~/]").match(text, end)
        )
        if not (
            is_login
            or _compiled(_ROLES).search(match[1].partition("+")[0])
            or _compiled(_NOT_MAIL).search(match[2])
        ):
            yield Found("personal email address", start, end)


def _merged(found: list[Found]) -> Iterator[Found]:
    current, *others = sorted(found, key=lambda each: each.start)
    for each in others:
        if each.start < current.end:
            current = current._replace(end=max(current.end, each.end))
        else:
            yield current
            current = each
    yield current


def _keys(text: str) -> list[Found]:
    if _SHORTEST_RUN not in text.encode(errors="replace").translate(_RUNS) and "eyJ" not in text:
        return []
    # No key has a space in it, and most of a text is in shorter words.
    long = " ".join([word for word in text.split() if len(word) >= _SHORTEST])
    keys = _BARE + _DASHED if "-" in long else _BARE
    found = []
    for start, kind, rest in keys + _UNDERSCORED if "_" in long else keys:
        if start in long:
            literal = re.escape(start)
            for match in _compiled(rf"(?a){literal}(?<![\w-]{literal})({rest})").finditer(text):
                # Documentation fills a key with one character, or with words.
                if not _compiled(r"(?i)x{8}|example|^your|^[a-z]+(?:[_-][a-z]+){3,}$").search(
                    match[1]
                ):
                    found.append(Found(kind, *match.span()))
    return found


def _private_keys(text: str, form: Form) -> Iterator[Found]:
    for match in _compiled(_PRIVATE_KEY).finditer(text):
        # Prose can name the header without giving a key, and so can a program that looks for it.
        body = r"[A-Za-z0-9+/]{20}|^[^\n]*-----\s*\n\s*[A-Za-z0-9+/]{3}"
        if _compiled(r"[A-Za-z0-9+/]{40}" if form == "program" else body).search(match[0]):
            yield Found("private key", *match.span())


def _headers(text: str) -> Iterator[Found]:
    for match in _compiled(_HEADER).finditer(text):
        if _looks_generated(match[1]) and not _is_placeholder(match[1]):
            yield Found("bearer token", *match.span(1))


def _url_passwords(text: str) -> Iterator[Found]:
    for match in _compiled(_URL_PASSWORD).finditer(text):
        if not _is_placeholder(match[1]):
            yield Found("password in a URL", *match.span(1))


def _positioned(text: str, lower: str) -> Iterator[Found]:
    """Find secrets that are an argument, an element's content or the value beside a name."""
    if not (present := {word for word in _POSITION_WORDS if word in lower}):
        return
    has_name = any(word in lower for word in _NAME_WORDS)
    for words, pattern in _POSITIONS:
        is_possible = has_name or "<name>" not in pattern
        if not is_possible or present.isdisjoint(words.split()):
            continue
        for match in _compiled(pattern).finditer(text):
            name, value = match.groupdict().get("name"), match["value"].rstrip(".,;)")
            is_password = name is None or _is_named(name, _PASSWORD_NAME)
            is_token = name and _is_named(name, _TOKEN_NAME) and _could_be_token(value)
            if (is_password or is_token) and not _is_placeholder(value):
                start = match.start("value")
                yield Found(
                    "password" if is_password else "secret value", start, start + len(value)
                )


def _is_named(name: str, pattern: str) -> bool:
    folded = name[-40:].lower().replace("-", "_").replace(".", "_")
    # These are the shell's folders.
    return name not in ("PWD", "OLDPWD") and bool(_compiled(pattern).search(folded))


def _named(text: str, lower: str, form: Form) -> Iterator[re.Match[str]]:
    """Yield, in order, the assignments whose names end as a secret's does."""
    ends = {
        match.end()
        for word in _NAME_ENDS
        if word in lower
        for match in _compiled(word + _BEFORE_SIGN).finditer(lower)
    }
    for end in sorted(ends):
        start = end
        while start and (text[start - 1].isalnum() or text[start - 1] in "_.-"):
            start -= 1
        declared = None if form == "prose" else _compiled(_DECLARATION, re.M).match(text, start)
        if match := declared or _compiled(_ASSIGNMENT).match(text, start):
            yield match


def _assignments(text: str, lower: str, form: Form) -> Iterator[Found]:
    done = 0
    for match in _named(text, lower, form):
        # In a connection string, PWD follows a semicolon.
        name = "pwd" if match[1] == "PWD" and text[match.start() - 1] == ";" else match[1]
        is_password = _is_named(name, _PASSWORD_NAME)
        if match.start() < done or not (is_password or _is_named(name, _TOKEN_NAME)):
            continue
        # In `PASSWORD= and so on`, and in a path such as `arn:secret:name`, nothing is assigned.
        if match[2].startswith("= ") or (match[2] == ":" and text[match.start() - 1] == ":"):
            continue
        end = text.find("<", match.end()) if match[2] == ">" else len(text)
        value = _compiled(_VALUE).match(text, match.end(), end)
        if not value:
            continue
        is_setting = form == "settings" and _is_set(value, is_password)
        if not (is_setting or _is_secret(match, value, is_password)):
            continue
        if form == "program" and _is_expression(match, value):
            continue
        if not _is_placeholder(value[2] if value[1] else value[3].rstrip(".)]}")):
            done = value.end()
            kind = "password" if is_password else "secret value"
            yield Found(kind, *value.span(2 if value[1] else 3))


def _is_secret(assignment: re.Match[str], given: re.Match[str], is_password: bool) -> bool:
    """Judge a value. The more its setting looks like code, the less it need look like a secret."""
    name, sign = assignment.groups()
    is_quoted = given[1] in ("'", '"')
    value = given[2] if given[1] else given[3].rstrip(".)]}")
    is_variable = name.isupper() and (sign == "=" or is_quoted)
    if not is_password:
        return _looks_generated(value) or (is_variable and not value.isdigit())
    if sign == "=" or (is_quoted and " " not in value) or is_variable:
        return True
    ends_line = given.string[given.end() : given.end() + 1] in ("", "\n", "\r")
    if name.isupper() and ends_line:
        return True
    return len(value) >= 6 and " " not in value and bool(_compiled(r"[\d!@#$%^]").search(value))


def _is_set(given: re.Match[str], is_password: bool) -> bool:
    """Say whether the value is all that a line of settings gives, and could be a secret."""
    value = given[2] if given[1] else given[3]
    if not _compiled(r",?[ \t]*+(?:$|#|</)", re.M).match(given.string, given.end()):
        return False
    if is_password:
        return not _compiled(r"[|>][+-]?").fullmatch(value)
    return _could_be_token(value)


def _could_be_token(value: str) -> bool:
    return len(value) >= 8 and " " not in value and bool(_compiled(r"\d").search(value))


def _is_expression(assignment: re.Match[str], given: re.Match[str]) -> bool:
    """Say whether a value is a variable or a type, and not text in a string or a comment."""
    if given[1] or given[0][0] in "'\"":
        return False
    start = assignment.start()
    before = given.string[max(0, start - 200) : start].rpartition("\n")[2]
    if _compiled(r"#|//|/?\*|--").search(before) or before.count('"') % 2 or before.count("'") % 2:
        return False
    # A line of its own may be part of a longer string, such as a settings file in a test.
    is_setting = assignment[2] == "=" and not before.strip() and assignment[1].isupper()
    return not (is_setting or _compiled(r"\d.*\d|^\d").search(given[3]))


def _looks_generated(value: str) -> bool:
    if len(value) < 12 or " " in value or not value.isascii():
        return False
    capitals = sum(map(str.isupper, value)) / len(value)
    return sum(map(str.isdigit, value)) >= 2 or 0.3 < capitals < 0.8


def _is_placeholder(value: str) -> bool:
    return bool(_compiled(_REFERENCE).search(value) or _compiled(_PLACEHOLDER).search(value))
