"""The build hook that gives the viewer its graph library.

vis-network comes from pyvis, a build requirement that ships it, so building needs no Node and
running needs no pyvis. The copy goes into a git-ignored folder, where an editable install finds it.
"""

from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE = "pyvis/lib/vis-9.1.2/vis-network.min.js"
SHA256 = "1f20f0736f32cb9bedf8f6383b25cfea2f839e1abe80d6e8040b4d5bea378c69"
FOLDER = "src/cdp_index/interfaces/viewer/static/vendor"


class GraphLibrary(BuildHookInterface):
    def initialize(self, version, build_data):
        script = distribution("pyvis").locate_file(SOURCE).read_bytes()
        if (found := sha256(script).hexdigest()) != SHA256:
            raise ValueError(
                f"{SOURCE} has the SHA-256 {found}, not {SHA256}. "
                "Build with the release of pyvis that pyproject.toml pins."
            )
        # Its opening comment has the copyright lines, and only links to the MIT terms.
        notice = script[: script.index(b"*/") + 2]
        licence = Path(self.root, "LICENSE").read_bytes()
        terms = licence[licence.index(b"Permission is hereby granted") :]

        folder = Path(self.root, FOLDER)
        folder.mkdir(exist_ok=True)
        (folder / "vis-network.min.js").write_bytes(script)
        (folder / "vis-network.LICENSE.txt").write_bytes(notice + b"\n\n" + terms)
        build_data["artifacts"].append(f"/{FOLDER}/")
