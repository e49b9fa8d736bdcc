"""Compare the link findings of `check` with the links that are broken in a site's own build.

    python benchmarks/site_links.py REPOSITORY BUILT_FOLDER [--content docs/] [--base /prefix/]

Build the site first, outside the repository. The built HTML is the judge, and nothing of ours
reads it. A finding is confirmed if a broken link there ends in the same name and fragment, or, for
an undefined reference, if its brackets were left in the text. Any other is a false alarm.
"""

import argparse
import posixpath
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import cdp_index

FINDING = re.compile(
    r"The (?:link|image|reference) (.*?) (?:leads to|names no|is no|has no) |(\[\[)"
)


class BuiltPage(HTMLParser):
    """The anchors, links and text of one HTML file."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str | None] = {"", "top"}
        self.links: set[str] = set()
        self.text: list[str] = []
        self.is_redirect = False
        self.feed(path.read_text(encoding="utf-8", errors="replace"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        self.anchors.update([given.get("id"), given.get("name")])
        self.is_redirect |= given.get("http-equiv") == "refresh"
        if tag in ("a", "img") and (address := given.get("href") or given.get("src")):
            self.links.add(address)

    def handle_data(self, data: str) -> None:
        self.text.append(data)


def ending(address: str) -> tuple[str, str]:
    """Return what a link keeps when it is built: its last name, and its fragment."""
    path, _, fragment = unquote(address).partition("#")
    path = re.sub(r"(?:_?index|readme)?\.(?:mdx?|html)\Z", "", path.partition("?")[0].lower())
    return ("", fragment) if fragment else (posixpath.basename(path.rstrip("/")), "")


def broken_links(built: Path, base: str, pages: dict[Path, BuiltPage]) -> tuple[set[str], int]:
    """Return the addresses that lead nowhere, and how many local links there are."""
    broken, total = set(), 0
    for file, page in pages.items():
        for address in page.links:
            parts = urlsplit(address)
            if parts.scheme or parts.netloc:
                continue
            total += 1
            path = unquote(parts.path)
            start = built if path.startswith("/") else file.parent
            target = (start / path.removeprefix(base).lstrip("/")).resolve() if path else file
            found = pages.get(target) or pages.get(target / "index.html")
            if found and (found.is_redirect or unquote(parts.fragment) in found.anchors):
                continue
            if found or not target.is_file():
                broken.add(address)
    return broken, total


def main() -> None:
    """Print each false alarm, and then the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("built", type=Path)
    parser.add_argument("--base", default="/", help="the path at which the site is served")
    parser.add_argument("--content", default="", help="the folder of the site's pages")
    given = parser.parse_args()
    built = given.built.resolve()
    pages = {path: BuiltPage(path) for path in built.rglob("*.html") if path.is_file()}
    if not pages:
        parser.error(f"{built} has no HTML. Build the site into it first.")
    broken, total = broken_links(built, given.base, pages)
    endings = set(map(ending, broken))
    text = "".join(part for page in pages.values() for part in page.text)
    with cdp_index.open(given.repository) as kb:
        checked = kb.collections.check()
    reported, findings, false = set(), 0, 0
    for each in checked.diagnostics:
        if not (each.path.startswith(given.content) and (found := FINDING.match(each.message))):
            continue
        target = re.sub(r'\{\{.*?"(.*?)".*?\}\}', r"\1", found[1] or "[[")
        findings += 1
        reported.add(ending(target))
        label = target.replace("`", "")
        is_left = f"]{label}" in text or f"{label}[]" in text
        if not (is_left if each.rule == "undefined-reference" else ending(target) in endings):
            false += 1
            print(f"false alarm: {each.path}:{each.line}: {each.message}")
    print(f"{len(pages)} built pages, {total} local links, {checked.unchecked_links} not checked")
    print(f"{findings} findings, {false} false alarms ({false / max(findings, 1):.1%})")
    print(f"{len(endings & reported)} of the build's {len(endings)} broken endings were reported")


if __name__ == "__main__":
    main()
