"""What exports call their columns."""

import re

from cdp_index.knowledge.feedback.mapping import words

# Each role's names, the most telling first. They are matched against `plain(title)`.
_OF = r"(?:(?:review|ticket|issue|feedback|customer|user|your|survey|post|case|original) )?"
TITLE = (rf"{_OF}(title|subject|summary|headline|titel|titre|título|betreff)",)
BODY = (
    rf"{_OF}(body|text|content|description|comments?|feedback|message|review|verbatim"
    r"|suggestions?|complaint)( text| body)?|(satisfaction|csat|nps|rating) (comment|remark)"
    r"|kommentar|beschreibung|commentaire|comentario|avis",
    rf"{_OF}(details|notes?|response|answer|reason|remarks?)",
)
RATING = (
    rf"{_OF}(overall |star |im )?(rating|stars?)( value)?|bewertung|sterne",
    rf"{_OF}(nps|csat|satisfaction)( score| rating)?",
    rf"{_OF}(score|overall)",
)
DATE = (
    rf"{_OF}(date )?(created?|creation|submit|submitted|submission|recorded|posted|published"
    r"|opened|reviewed)( at| on| date| time| date and time)?( utc)?",
    rf"{_OF}(date|timestamp|date ?time|at|datum|fecha|zeitstempel|horodateur)( utc)?",
    r"(end|completion) (date|time)|completed at",
    r"start (date|time)|time|day",
    rf"{_OF}(last )?(updated?|modified)( at| date| date and time)?",
)
ID = (
    r"(review|response|respondent|ticket|feedback|submission|conversation|case) ?(id|number)"
    r"|issue key|number|iid|#",
    r"id|uuid|key|token|issue id",
)
_PERSON = (
    r"(author|user|requester|reporter|reviewer|customer|submitter|respondent|recipient|sender"
    r"|contact|creator|created by|submitted by|from)"
)
NAME = (
    rf"({_PERSON} )?((first|last|full|display|nick|sur|user|profile|screen) ?)?name|{_PERSON}"
    rf"|({_PERSON} )?(login|handle)"
)
CONTACT = (
    rf"({_PERSON} )?(e ?mail( address)?|phone( number)?|mobile|ip ?address|ip|company"
    rf"|organi[sz]ation)|{_PERSON} id"
)
# What the team wrote, and who wrote it.
STAFF = r"\b(repl(y|ies|ied)|developer|assignees?|assigned|agent|internal|resolution|milestone)\b"

# In a JSON path, this marks a list of other things, such as an issue's labels or comments.
LISTED = "[]"

# Keys that only wrap a record's fields, as Jira's and the App Store's do.
_WRAPPERS = re.compile(r"^(?:(?:fields|attributes|properties|node|data)\.)+|\.(?:label|value)$")
_KNOWN = re.compile("|".join([*TITLE, *BODY, *RATING, *DATE, *ID, NAME, CONTACT]))


def plain(title: str) -> str:
    """Spell a title or a JSON path as lower-case words, with no punctuation or aside."""
    title = re.sub(r"\([^()]*\)", " ", _WRAPPERS.sub("", title[:300]))
    return " ".join(re.findall(r"[^\W_]+|#", words(re.sub(r"(?<=[a-z])ID\b", " id", title))))


def is_known(title: str) -> bool:
    """Say whether exports commonly have a column of this name."""
    return bool(_KNOWN.fullmatch(plain(title)))


def is_question(title: str) -> bool:
    """Say whether this is a survey's question rather than a field's name."""
    return "?" in title or len(title.split()) > 2
