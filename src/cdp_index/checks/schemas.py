"""JSON Schemas."""

from pathlib import Path
from typing import Any

from cdp_index.collections.items import Diagnostic, Item
from cdp_index.errors import SettingsError
from cdp_index.repo.root import Repository

SUFFIXES = (".json", ".yaml", ".yml")


class Schema:
    """A compiled schema."""

    def __init__(self, validator: Any) -> None:
        self._validator = validator

    def check(self, item: Item, fields: Any) -> list[Diagnostic]:
        """Return a finding for each way in which `fields` break the schema."""
        return [
            item.finding("schema", f"{error.message}.", pointer=error.instance_path)
            for error in self._validator.iter_errors(fields)
        ]


def load_schema(repo: Repository, file: Path) -> Schema:
    """Compile the schema in `file`, or raise SettingsError."""
    import jsonschema_rs
    import yaml12

    try:
        document: Any = yaml12.parse_yaml(file.read_text("utf-8-sig"))
        return Schema(jsonschema_rs.Draft202012Validator(document, offline=True))
    except (OSError, ValueError) as error:
        raise SettingsError(f"The schema {repo.key_of(file)} cannot be used: {error}.") from None
