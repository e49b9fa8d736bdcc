"""A whole file of ours in a host's folder, such as OpenCode's plugin."""

from pathlib import Path
from typing import NamedTuple


class OwnFile(NamedTuple):
    """A copy of `source`, beside this module. Without its first line, it is the user's."""

    file: Path
    source: str

    def found(self, text: str) -> bool:
        return self._text().partition("\n")[0] in text

    def added(self, text: str) -> str:
        # Git may have changed the line ends.
        is_current = text.splitlines() == self._text().splitlines()
        return text if is_current or (text and not self.found(text)) else self._text()

    def removed(self, text: str) -> str:
        return "" if self.found(text) else text

    def _text(self) -> str:
        return Path(__file__).with_name(self.source).read_text("utf-8")
