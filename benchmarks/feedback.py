"""A first Typeform sync against fetching and parsing the same pages, and then a second sync.

    python benchmarks/feedback.py [RESPONSES]

The responses are made up, from a fixed seed, and served on the loopback interface. Each side is
a whole process. Both run once at Typeform's rate, which the server enforces, and once unpaced.
"""

import hashlib
import os
import random
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness import CLI, new_repository, process, report

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback.typeform import FORM_ID, TOKEN, Typeform, response

BARE = """
import json, sys, time, httpx2
url, token, pause = sys.argv[1], sys.argv[2], float(sys.argv[3])
client, params = httpx2.Client(headers={"Authorization": f"Bearer {token}"}), {"page_size": 1000}
while True:
    turn = time.monotonic() + pause
    page = json.loads(client.get(url, params=params).raise_for_status().content)
    if page["page_count"] <= 1:
        break
    params["before"] = page["items"][-1]["token"]
    time.sleep(max(0, turn - time.monotonic()))
"""
PROSE = (
    "the export is slow when I filter by date and search never finds my older invoices "
    "please add dark mode billing page crashed twice after login but support was quick to help"
)
WORDS = PROSE.split()
AREAS = ("Export", "Search", "Billing", "Login", "Mobile")


def responses(count, minutes=10):
    """Yield a response every `minutes`. One in ten has contact details, and a few an emoji."""
    pick, start = random.Random(1), datetime(2025, 1, 1, tzinfo=UTC)
    for number in range(count):
        text = " ".join(pick.choices(WORDS, k=pick.randint(5, 40)))
        email = f"person{number}@example.com"
        if number % 10 == 0:
            text += f". Write to {email} or call +44 20 7946 {number % 1000:04}."
        if number % 100 == 0:
            text += " It’s great 🎉"
        yield response(
            f"{pick.getrandbits(128):032x}",
            f"{start + timedelta(minutes=minutes * number):%Y-%m-%dT%H:%M:%SZ}",
            {"user_id": f"u{number:07}"},
            rating=pick.randint(1, 5), area=pick.choice(AREAS), text=text, email=email,
        )  # fmt: skip


def timed(command, folder):
    start = time.perf_counter()
    memory = process(command, folder)
    return time.perf_counter() - start, memory


def digest(file):
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def compare(typeform, folder, rate):
    typeform.per_second = rate
    (folder / "knowledge.json").write_text(typeform.settings(requests_per_second=rate or 1000))
    process([*CLI, "trust", "--yes"], folder)
    url, pause = f"{typeform.url}/forms/{FORM_ID}/responses", 1.05 / rate if rate else 0
    bare, _ = timed([sys.executable, "-c", BARE, url, TOKEN, str(pause)], folder)
    sync = [*CLI, "ingest", "typeform"]
    ours, memory = timed(sync, folder)
    pace = f"{rate} requests a second" if rate else "unpaced"
    report(f"first sync, both sides {pace}", ours, bare, 4, f"{memory:.0f} MB (goal 300)")
    snapshot = folder / ".knowledge" / "feedback" / "responses.ndjson"
    before = digest(snapshot)
    typeform.requests.clear()
    seconds, _ = timed(sync, folder)
    changed = "no byte" if digest(snapshot) == before else "BYTES"
    print(f"second sync: {seconds:.2f} s, {len(typeform.requests)} requests, {changed} changed")


def main(count=50_000):
    with tempfile.TemporaryDirectory() as scratch, Typeform() as typeform:
        os.environ.update(TYPEFORM_ACCESS_TOKEN=TOKEN, XDG_CONFIG_HOME=scratch)
        for item in responses(count):
            typeform.add(item)
        for rate in (None, 2):
            compare(typeform, new_repository(Path(scratch) / f"rate-{rate}"), rate)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
