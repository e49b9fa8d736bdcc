"""The one door in: what every record passes before it is written."""

import re
from collections.abc import Mapping, Sequence

import msgspec

from cdp_index.errors import InputError, LimitError, RefusedError
from cdp_index.store.records.secrets import Found, find_emails, find_secrets

MAX_TEXT = 20_000
MAX_RECORD = 100_000
MAX_ENTRIES = 200
MAX_VALUES = 5000
MAX_DEPTH = 8
_SHORT = {"title": 300, "key": 200, "by": 200, "tags": 100, "type": 100, "evidence": 2000}
_SHORTEST = min(_SHORT.values())

_SENSITIVE_PATH = (
    r"(?:^|/)(?:\.env(?:[._-][^/]{0,100})?|\.envrc|id_(?:rsa|dsa|ecdsa|ed25519)[\w-]{0,100}"
    r"|[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials)|kubeconfig|\.kube/config"
    r"|\.docker/config\.json|\.?credentials|\.secrets?"
    r"|(?:client_secret|service[_-]account)[^/]{0,100}\.json)$"
    r"|(?:^|[/._-])(?:credentials|secrets?)\.(?:json|ya?ml|toml|ini|xml|csv|txt|properties)$"
    r"|\.(?:env|pem|key|p12|pfx|ppk|jks|keystore|kdbx|tfstate)$|(?:^|/)\.(?:ssh|gnupg)/"
)
_HARMLESS_PATH = r"[._-](?:example|sample|template|dist|defaults|pub)(?:\.\w{1,10})?$"
_OVERRIDE = "If it is harmless, a person can pass --allow-sensitive."


class SensitiveError(RefusedError):
    """A record that holds a secret or a personal address, or cites a file of secrets."""

    code = "sensitive"


def check_record(
    fields: Mapping[str, object],
    *,
    tracked: bool,
    paths: Sequence[str] = (),
    allow_sensitive: bool = False,
) -> None:
    """Raise unless a record that has `fields` and cites `paths` may be written.

    `tracked` says that git will see it. An error never repeats what it refuses.
    """
    texts: list[tuple[str, str]] = []
    for name, value in fields.items():
        if isinstance(value, str):
            texts.append((name, value))
        elif value and not isinstance(value, float | int):
            _gather(name, value, texts, 1)
    # One pass over the whole spares a clean record a pass for each field.
    whole = "\n".join([text for _, text in texts])
    if len(whole) > _SHORTEST:
        _check_sizes(texts, len(whole))
    if "\0" in whole or not (whole.isascii() or whole.isprintable()):
        _check_characters(texts)
    if allow_sensitive:
        return
    if any(find_secrets(whole)) or (tracked and "@" in whole):
        _check_content(texts, tracked)
    for number, path in enumerate(paths, 1):
        if is_sensitive_path(path):
            raise SensitiveError(
                f"Cited path {number} is a kind of file that holds secrets, such as .env or a key.",
                f"Cite the code that reads it, or an example file. {_OVERRIDE}",
            )


def is_sensitive_path(path: str) -> bool:
    """Say whether a file of this name usually holds secrets."""
    path = path.replace("\\", "/").lower().strip().rstrip("/")
    return bool(re.search(_SENSITIVE_PATH, path)) and not re.search(_HARMLESS_PATH, path)


def _gather(name: str, value: object, texts: list[tuple[str, str]], depth: int) -> None:
    """Add every text in `value` under its top field's name, since an inner key may be a secret."""
    if isinstance(value, str):
        texts.append((name, value))
        return
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    if not isinstance(value, tuple | list | set | frozenset | Mapping):
        return
    if depth > MAX_DEPTH:
        raise LimitError(f"`{name}` is nested over {MAX_DEPTH} levels deep.", "Flatten it.")
    if len(value) > MAX_ENTRIES:
        raise LimitError(
            f"`{name}` has {len(value):,} entries; the limit is {MAX_ENTRIES}.", "Give fewer."
        )
    if len(texts) > MAX_VALUES:
        raise LimitError(f"The record has over {MAX_VALUES:,} values.", "Split it up.")
    if isinstance(value, Mapping):
        # A key can be what shows its value to be a password.
        value = [
            part
            for key, entry in value.items()
            for part in ([f'{key}: "{entry}"'] if isinstance(entry, str) else [key, entry])
        ]
    for entry in value:
        _gather(name, entry, texts, depth + 1)


def _check_sizes(texts: list[tuple[str, str]], total: int) -> None:
    for name, text in texts:
        if len(text) > (limit := _SHORT.get(name, MAX_TEXT)):
            raise LimitError(
                f"`{name}` has {len(text):,} characters; the limit is {limit:,}.",
                "Shorten it, or put the detail in a Markdown file and cite that.",
            )
    if total > MAX_RECORD:
        raise LimitError(f"The record has over {MAX_RECORD:,} characters in all.", "Split it up.")


def _check_characters(texts: list[tuple[str, str]]) -> None:
    for name, text in texts:
        if bad := re.search(r"[\x00\ud800-\udfff]", text):
            what = "a NUL character" if bad[0] == "\0" else "invalid Unicode"
            raise InputError(
                f"`{name}` holds {what} at {_position(text, bad.start())}.", "Give UTF-8 text."
            )


def _check_content(texts: list[tuple[str, str]], tracked: bool) -> None:
    for name, text in texts:
        if found := next(find_secrets(text), None):
            raise _refusal(name, text, found, "Say where the secret is kept, not what it is.")
    for name, text in texts if tracked else ():
        if found := next(find_emails(text), None):
            raise _refusal(name, text, found, "Name a role or a handle, or make it private.")


def _refusal(name: str, text: str, found: Found, hint: str) -> SensitiveError:
    return SensitiveError(
        f"`{name}` holds something sensitive ({found.kind}) at {_position(text, found.start)}.",
        f"Nothing was written. {hint} {_OVERRIDE}",
    )


def _position(text: str, offset: int) -> str:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"line {line}, character {column}" if "\n" in text else f"character {column}"
