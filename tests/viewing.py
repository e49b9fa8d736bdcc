"""The real viewer on a free loopback port."""

import re
import threading
from contextlib import contextmanager
from html import unescape

import httpx2

from cdp_index.interfaces.http.listening import listen
from cdp_index.interfaces.viewer.app import HOST, create_server


@contextmanager
def viewing(kb):
    """Show `kb` on a thread, and give a client for it."""
    server = create_server(kb)
    with listen(HOST, 0) as listener:
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx2.Client(base_url=url, timeout=60, trust_env=False, verify=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def crawl(client, more=()):
    """Return the reply at each address that links lead to. None may be a server's failure."""
    pages, waiting, tried = {}, ["/", *more], set()
    while waiting:
        address = waiting.pop()
        path, _, query = address.partition("?")
        # Filters combine without end, so each value is tried once on each page.
        choices = {(path, choice) for choice in query.split("&")}
        if address not in pages and (address in more or not choices <= tried):
            tried |= choices
            pages[address] = page = client.get(address)
            assert page.status_code in (200, 404), (address, page.text)
            links = map(unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', page.text))
            # The graph's pictures are endless in their combinations.
            waiting += [link for link in links if "selected=" not in link]
    return pages
