import pytest
from loopback.models import KEY, KEY_VARIABLE, Models


@pytest.fixture
def server(repo, monkeypatch):
    """A loopback model that `repo` is configured for and trusts."""
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setattr("cdp_index.providers.http.Service.backoff", 0.001)
    with Models() as server:
        server.configure(repo, section="ai")
        yield server
