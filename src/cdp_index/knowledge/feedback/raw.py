"""`raw.sqlite` in the local folder: raw payloads and unreviewed attachments."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import apsw

from cdp_index.knowledge.feedback.records import Attachment
from cdp_index.store.index.database import connect, migrate, transaction, translating_errors
from cdp_index.store.index.items import as_json
from cdp_index.store.repo.root import Repository, private_folder

RAW_NAME = "raw.sqlite"


class RawStore:
    """What cannot be tracked of each response, by the response's id."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def put_payloads(self, payloads: Iterable[tuple[str, Sequence[str], bytes]]) -> None:
        """Keep each (id, respondent's emails, payload)."""
        with transaction(self._db):
            self._db.executemany(
                """
                INSERT INTO payloads VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE
                SET emails = excluded.emails, payload = excluded.payload
                WHERE payload != excluded.payload
                """,
                ((item, "\n".join(emails).lower(), raw) for item, emails, raw in payloads),
            )

    def payload(self, item: str) -> bytes | None:
        """Return what the provider sent for a response, if this machine has it."""
        sql = "SELECT payload FROM payloads WHERE id = :id"
        payload: bytes | None = self._db.execute(sql, {"id": item}).get
        return payload

    def ids(self) -> set[str]:
        """Return the ids of the responses whose payloads are here."""
        return {item for (item,) in self._db.execute("SELECT id FROM payloads")}

    def written_by(self, email: str) -> list[str]:
        """Return the ids of the responses whose respondent gave this address."""
        rows = self._db.execute(
            "SELECT id FROM payloads"
            " WHERE instr(char(10) || emails || char(10), :line) ORDER BY id",
            {"line": f"\n{email.strip().lower()}\n"},
        )
        return [item for (item,) in rows]

    def put_upload(
        self, item: str, field_id: str, content: bytes, media_type: str | None
    ) -> Attachment:
        """Keep an uploaded file."""
        digest = hashlib.sha256(content).hexdigest()
        self._db.execute(
            "INSERT OR REPLACE INTO uploads VALUES (?, ?, ?, ?, ?)",
            (item, field_id, digest, media_type, content),
        )
        return Attachment(field_id, digest, media_type, len(content))

    def upload(self, item: str, field_id: str) -> tuple[Attachment, bytes] | None:
        """Return an uploaded file, if this machine has it."""
        for digest, media_type, content in self._db.execute(
            "SELECT sha256, media_type, content FROM uploads WHERE id = :id AND field_id = :field",
            {"id": item, "field": field_id},
        ):
            return Attachment(field_id, digest, media_type, len(content)), content
        return None

    def erase(self, items: Sequence[str]) -> bool:
        """Remove every byte about these responses. False means that a reader kept the WAL."""
        with transaction(self._db):
            self._db.execute(
                """
                DELETE FROM payloads WHERE id IN (SELECT value FROM json_each(:ids));
                DELETE FROM uploads WHERE id IN (SELECT value FROM json_each(:ids));
                """,
                {"ids": as_json(items)},
            )
        self._db.execute("VACUUM")
        return not self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").get[0]


@contextmanager
def raw_store(repo: Repository, *, durable: bool = True) -> Iterator[RawStore]:
    """Open the repository's raw store, creating it if need be."""
    path = repo.local_dir / RAW_NAME
    with translating_errors(path):
        private_folder(repo.local_dir)
        path.touch(mode=0o600)
        db = connect(path, durable=durable)
        try:
            # Payloads are written once and seldom read, so a cache would only cost memory.
            db.pragma("cache_size", -4000)
            migrate(db, Path(__file__).parent / "migrations")
            yield RawStore(db)
        finally:
            db.close()
