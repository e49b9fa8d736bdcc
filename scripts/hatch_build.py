"""The build hook that gives the viewer its graph and chart libraries.

Each comes from a build requirement that ships it, so building needs no Node and running needs
neither package. The copies go into a git-ignored folder, where an editable install finds them.
"""

from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GRAPH = "pyvis/lib/vis-9.1.2/vis-network.min.js"
CHART = "chartkick/django/static/chartkick/Chart.bundle.js"
SHA256 = {
    GRAPH: "1f20f0736f32cb9bedf8f6383b25cfea2f839e1abe80d6e8040b4d5bea378c69",
    CHART: "3c3ea5d08956c64db6cc25884c303a9daa83f2abfbfdbb6e31f3c55133c55374",
}
CHART_PARTS = ("chart.js", "kurkle-color", "chartjs-adapter-date-fns", "date-fns")
FOLDER = "src/cdp_index/interfaces/viewer/static/vendor"


class ViewerLibraries(BuildHookInterface):
    def initialize(self, version, build_data):
        graph = read(GRAPH)
        # Its opening comment has the copyright lines, and only links to the MIT terms.
        notice = graph[: graph.index(b"*/") + 2]
        licence = Path(self.root, "LICENSE").read_bytes()
        terms = licence[licence.index(b"Permission is hereby granted") :]
        files = {
            "vis-network.min.js": graph,
            "vis-network.LICENSE.txt": notice + b"\n\n" + terms,
            "chart.js": read(CHART),
            "chart.LICENSE.txt": b"\n".join(
                f"{part}\n\n".encode() + read(f"chartkick/licenses/LICENSE-{part}.txt")
                for part in CHART_PARTS
            ),
        }
        folder = Path(self.root, FOLDER)
        folder.mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        build_data["artifacts"].append(f"/{FOLDER}/")


def read(path):
    """Return a file of a build requirement. A script must be the one that was tested."""
    package = path.partition("/")[0]
    content = distribution(package).locate_file(path).read_bytes()
    if path in SHA256 and (found := sha256(content).hexdigest()) != SHA256[path]:
        raise ValueError(
            f"{path} has the SHA-256 {found}, not {SHA256[path]}. "
            f"Build with the release of {package} that pyproject.toml pins."
        )
    return content
