"""What a reader finds in a document."""

import msgspec

from cdp_index.knowledge.documents.passages import Heading, Table


class Structure(msgspec.Struct, frozen=True):
    """Headings and tables in the order of their lines, and the fields stated at the top."""

    headings: list[Heading]
    tables: list[Table] = []
    title: str | None = None
    fields: dict[str, str] = {}
