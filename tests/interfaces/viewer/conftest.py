import shutil
from pathlib import Path

import pytest
from viewing import viewing

EXAMPLE = Path(__file__).parents[3] / "examples" / "parcel-shop"


@pytest.fixture
def client(kb):
    with viewing(kb) as client:
        yield client


@pytest.fixture
def shop(repo, kb):
    """Fill the repository with the example, and give the ids of two atoms in dispute."""
    shutil.copytree(EXAMPLE, repo.path, dirs_exist_ok=True)
    kb.ingest.typeform(file=repo.path / "downloads/typeform-responses.csv")
    kb.ingest.posthog(repo.path / "downloads/metrics.csv")
    return [
        kb.memory.remember(f"Returns are taken for {days} days.", evidence="README.md").id
        for days in (14, 30)
    ]
