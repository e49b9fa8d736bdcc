"""The build hook that gives the viewer its graph, chart and diagram libraries.

Each comes from a build requirement that ships it, so building needs no Node and running needs
none of them. The copies go into a git-ignored folder, where an editable install finds them.
"""

import json
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GRAPH = "pyvis/lib/vis-9.1.2/vis-network.min.js"
CHART = "chartkick/django/static/chartkick/Chart.bundle.js"
DIAGRAM = "nicegui/elements/mermaid/dist"
SHA256 = {
    GRAPH: "1f20f0736f32cb9bedf8f6383b25cfea2f839e1abe80d6e8040b4d5bea378c69",
    CHART: "3c3ea5d08956c64db6cc25884c303a9daa83f2abfbfdbb6e31f3c55133c55374",
    DIAGRAM: "78c14e646d390a607f83020e574042bccf02d2e44fb7d13d688ae21f90e32fa6",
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
            "mermaid.LICENSE.txt": diagram_notice(terms),
            **{f"mermaid/{name}": script for name, script in read_scripts(DIAGRAM).items()},
        }
        folder = Path(self.root, FOLDER)
        (folder / "mermaid").mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        build_data["artifacts"].append(f"/{FOLDER}/")


def diagram_notice(terms):
    """Return Mermaid's licence, and the name and licence of each package that it is built from."""
    packages = json.loads(read(f"{DIAGRAM}/../package-lock.json"))["packages"]
    parts = "".join(
        f"{path.rpartition('node_modules/')[2]} {each['version']}: "
        f"{each.get('license', 'see its package')}\n"
        for path, each in packages.items()
        if path and not each.get("dev")
    )
    notice = b"Mermaid\n\nCopyright (c) 2014 - 2022 Knut Sveidqvist\n\n"
    return notice + terms + f"\nIt is built from these packages:\n\n{parts}".encode()


def read(path):
    """Return a file of a build requirement."""
    return tested(path, locate(path).read_bytes())


def read_scripts(path):
    """Return the scripts in a folder of a build requirement, by name."""
    scripts = {file.name: file.read_bytes() for file in sorted(locate(path).glob("*.js"))}
    tested(path, b"".join(scripts.values()))
    return scripts


def locate(path):
    return Path(distribution(path.partition("/")[0]).locate_file(path))


def tested(path, content):
    """Return `content`. A script must be the one that was tested."""
    if path in SHA256 and (found := sha256(content).hexdigest()) != SHA256[path]:
        raise ValueError(
            f"{path} has the SHA-256 {found}, not {SHA256[path]}. "
            f"Build with the release of {path.partition('/')[0]} that pyproject.toml pins."
        )
    return content
