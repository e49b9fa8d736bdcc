"""Check that an installed viewer has its templates and static files.

Usage: python scripts/try_viewer.py REPOSITORY
"""

import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

PAGES = ["/", "/items/README.md", "/graph?open=Checkout", "/metrics"]
FILES = ["/static/viewer.css", "/static/viewer.js", "/static/icon.svg", "/static/graph.js"]
FILES += ["/static/vendor/vis-network.min.js", "/static/vendor/vis-network.LICENSE.txt"]
FILES += ["/static/charts.js", "/static/vendor/chart.js", "/static/vendor/chart.LICENSE.txt"]


def main(folder: str) -> None:
    command = [sys.executable, "-m", "cdp_index", "view", "--no-browser", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            url = urlsplit(json.loads(server.stdout.readline())["url"])
            connection = http.client.HTTPConnection(url.netloc, timeout=60)
            for address in PAGES + FILES:
                connection.request("GET", address)
                reply = connection.getresponse()
                if not reply.read() or reply.status != 200:
                    sys.exit(f"{address} answered {reply.status}.")
        finally:
            server.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
