"""Writing out the Worker and its wrangler configuration, and keeping what a user has edited."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import msgspec

from cdp_index.errors import SettingsError, UsageError
from cdp_index.sharing.worker.constants import constants_module
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.records.files import replace_file
from cdp_index.store.repo.hosting import D1Settings
from cdp_index.store.repo.projects import root_settings

COMPATIBILITY_DATE = "2026-04-01"
# Each file's first line holds a hash of the rest, so any clone can tell whether it was edited.
_STAMP = "// Written by cdp-index, which renews this file unless it is edited. {}\n"


class WorkerFiles(msgspec.Struct):
    """What became of each file, by its path in `folder`."""

    folder: Path
    written: list[str] = []
    unchanged: list[str] = []
    # Edited or not ours, and so left alone. What would replace each is beside it, as NAME.new.
    kept: list[str] = []


def write_worker(access: Access, folder: Path, protocol: Mapping[str, object]) -> WorkerFiles:
    """Bring the Worker in `folder` up to date with this release and with the settings."""
    # It loads the search and the redaction rules, which other kinds of publishing do not need.
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", "Name another place for the Worker.")
    modules = sorted(Path(__file__).with_name("src").glob("*.js"))
    texts = {f"src/{file.name}": file.read_text("utf-8") for file in modules}
    settings = root_settings(access.index.repo).publish.d1
    ids = _databases(settings)
    texts["src/constants.js"] = constants_module(access.projects().all, protocol)
    bindings = {each.lower(): name.upper() for name, each in ids.items()}
    texts["src/bindings.js"] = f"export const BINDINGS = {json.dumps(bindings)};\n"
    texts["wrangler.jsonc"] = _configuration(settings, ids)
    done = WorkerFiles(folder)
    with translating_errors(folder):
        for name, text in texts.items():
            file, beside, new = folder / name, folder / f"{name}.new", _stamped(text)
            old = file.read_text("utf-8-sig", "replace") if file.exists() else None
            if old is not None and old.partition("\n")[0] == new.partition("\n")[0]:
                # There is nothing new to give, whether or not it was edited since.
                done.unchanged.append(name)
            elif old is None or old == _stamped(old.partition("\n")[2]):
                replace_file(file, new.encode(), durable=False)
                done.written.append(name)
            else:
                replace_file(beside, new.encode(), durable=False)
                done.kept.append(name)
    return done


def _stamped(text: str) -> str:
    return _STAMP.format(hashlib.sha256(text.encode()).hexdigest()[:16]) + text


def _databases(settings: D1Settings) -> dict[str, str]:
    ids = {
        "public": settings.public_database_id,
        "internal": settings.internal_database_id,
        "inbox": settings.inbox_database_id,
    }
    if not (settings.account_id and any(ids.values())):
        raise SettingsError(
            "The Worker needs a Cloudflare account and at least one D1 database.",
            "Make one with `wrangler d1 create`, and set `account_id` and `public_database_id`"
            " or `internal_database_id` under `publish.d1` in knowledge.json.",
        )
    if len({each.lower() for each in ids.values() if each}) < sum(map(bool, ids.values())):
        raise SettingsError(
            "knowledge.json gives one D1 database two uses.",
            "Create one for each, so that nobody reads the other's rows.",
        )
    return {name: each for name, each in ids.items() if each}


def _configuration(settings: D1Settings, ids: Mapping[str, str]) -> str:
    configuration = {
        "name": "cdp-index",
        "account_id": settings.account_id,
        "main": "src/index.js",
        "compatibility_date": COMPATIBILITY_DATE,
        "send_metrics": False,
        "vars": {"ALLOWED_ORIGINS": "", "MAX_AGE_SECONDS": ""},
        "d1_databases": [
            {"binding": name.upper(), "database_name": f"cdp-index-{name}", "database_id": each}
            for name, each in ids.items()
        ],
    }
    return msgspec.json.format(msgspec.json.encode(configuration)).decode() + "\n"
