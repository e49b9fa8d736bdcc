"""A PDF's text, with a heading for each page."""

import re
import threading
from contextlib import closing

from cdp_index.errors import InputError
from cdp_index.knowledge.documents.passages import Heading, Structure

MAX_PAGES = 5000
MAX_CHARACTERS = 4_000_000
# PDFium must never be called from two threads at once.
_LOCK = threading.Lock()
# PDFium puts U+FFFE or U+0002 for a hyphen that only broke a word at the end of a line.
_UNPRINTED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe]")
_NO_TITLE = re.compile(r"(?i)untitled.*|microsoft \w+ - .*|.*\.(?:docx?|pdf|dvi|tex|indd)|")


def read(data: bytes) -> tuple[list[str], str | None]:
    """Return the text of each page, and the title if the file states one."""
    try:
        import pypdfium2
    except ImportError:
        raise InputError(
            "Reading a PDF needs the `pdf` extra.", "Run `pip install 'cdp-index[pdf]'`."
        ) from None
    pages: list[str] = []
    size = 0
    try:
        with _LOCK, closing(pypdfium2.PdfDocument(data)) as pdf:
            title = " ".join(_UNPRINTED.sub("", pdf.get_metadata_value("Title")).split())
            for number in range(len(pdf)):
                if len(pdf) > MAX_PAGES or size > MAX_CHARACTERS:
                    raise InputError(
                        f"The PDF has over {MAX_PAGES:,} pages or {MAX_CHARACTERS:,} characters.",
                        "Split or exclude it.",
                    )
                with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
                    pages.append(_UNPRINTED.sub("", text.get_text_range()).strip())
                size += len(pages[-1])
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        raise InputError(
            f"The PDF cannot be read: {str(error).rstrip('.')}.",
            "Save it again without a password, fetch it if it is in Git LFS, or exclude it.",
        ) from None
    if not size:
        raise InputError("The PDF holds only pictures.", "Add text to it by OCR, or exclude it.")
    return pages, None if _NO_TITLE.fullmatch(title) else title


def joined(pages: list[str], title: str | None) -> tuple[str, Structure]:
    """Return the pages that have text as one body, each below a line that gives its number."""
    lines: list[str] = []
    headings = []
    for number, page in enumerate(pages, 1):
        if page:
            headings.append(Heading(1, f"Page {number}", len(lines) + 1))
            lines += [f"[Page {number}]", *page.split("\n"), ""]
    return "\n".join(lines), Structure(headings, title=title)
