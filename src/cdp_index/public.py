"""The names that `import cdp_index` offers. Everything else in the package may change."""

from cdp_index.analytics.trends import Point, Slice, Trend
from cdp_index.api import KnowledgeBase, open, open_database
from cdp_index.assist.answers import Answer, AnswerCitation
from cdp_index.assist.documents import DocumentStatus, Extraction
from cdp_index.assist.extraction import FoundEntity, FoundRelationship
from cdp_index.assist.notes import IngestedText, NoteAtom
from cdp_index.assist.storing import ExtractedText
from cdp_index.assist.verdicts import Verdict
from cdp_index.checks.inspectors.inspection import Inspection
from cdp_index.code.indexing import CodeReport
from cdp_index.code.lookup import CodeSymbol, SymbolList
from cdp_index.collections.items import Diagnostic
from cdp_index.connect.setup import Connected, HostFile
from cdp_index.context.files import StartingFile
from cdp_index.context.pack import Pack
from cdp_index.context.why import Companion, Place, Why, WhyItem
from cdp_index.editing.fixing import Fix, FixReport
from cdp_index.editing.listing import CollectionItem, CollectionSummary, ItemList
from cdp_index.editing.writes import InvalidItemError, ItemWrite
from cdp_index.errors import (
    AmbiguousError,
    BusyError,
    CdpIndexError,
    InputError,
    LimitError,
    ModelError,
    ModelOutageError,
    NotFoundError,
    RefusedError,
    ServiceError,
    SettingsError,
    StorageError,
    TooNewError,
    UnexpectedError,
    UntrustedError,
    UsageError,
)
from cdp_index.feedback.reading import (
    FeedbackAnswer,
    FeedbackAttachment,
    FeedbackDetail,
    FeedbackItem,
    FeedbackList,
)
from cdp_index.feedback.themes import Quote, Theme, Themes
from cdp_index.graph.batch import Recorded
from cdp_index.graph.changes import Written
from cdp_index.graph.drafts import NewEntity, NewMember, NewObservation, NewRelationship
from cdp_index.graph.events import Citation
from cdp_index.graph.finding import Subgraph
from cdp_index.graph.model import Entity, Member, Observation, Relationship, Source
from cdp_index.graph.paths import GraphPath, GraphPaths
from cdp_index.graph.traversal import Neighbor, Neighborhood
from cdp_index.index.backup import Backup, Restored
from cdp_index.index.loader import Problem
from cdp_index.index.runs import SourceStatus, Synced
from cdp_index.index.sql import Table
from cdp_index.memory.acts import Resolved
from cdp_index.memory.atoms import Atom
from cdp_index.memory.branch import Diff
from cdp_index.memory.conflicts import Dispute, Suggestion
from cdp_index.memory.drift import Drift
from cdp_index.memory.events import Evidence
from cdp_index.memory.history import Change, History
from cdp_index.memory.remember import Related, Remembered
from cdp_index.memory.tidying import Collected
from cdp_index.memory.transfer import Imported
from cdp_index.privacy.forget import Forgotten
from cdp_index.privacy.review import Preview, Waiting
from cdp_index.providers.typeform.webhooks import Delivered, RefusedDelivery
from cdp_index.publishing.export import Exported
from cdp_index.publishing.litestream import Replication
from cdp_index.publishing.publish import Published
from cdp_index.publishing.worker.files import WorkerFiles
from cdp_index.records.checks import SensitiveError
from cdp_index.repo.init import Initialized
from cdp_index.repo.trust import Request
from cdp_index.search.results import Conflict, Hit, SearchResult, Via
from cdp_index.search.show import Shown
from cdp_index.search.similar import Similar, SimilarMatch
from cdp_index.services.checking import Checked
from cdp_index.services.drafting import Draft
from cdp_index.services.feedback import FeedbackMatches
from cdp_index.services.katalyst.convert import Converted
from cdp_index.services.workspace import Links, Peer
from cdp_index.upkeep.build import BuildReport
from cdp_index.upkeep.doctor import Diagnosis, Finding
from cdp_index.upkeep.metrics import Metrics, Timing
from cdp_index.upkeep.passed_over import PassedOver
from cdp_index.upkeep.status import ProjectStatus, Status
from cdp_index.vectors.embedder import Embedder
from cdp_index.vectors.hashing import HashEmbedder
from cdp_index.vectors.health import DeadLetter, VectorHealth
from cdp_index.work.candidates import Candidate
from cdp_index.work.handoffs import Handoff
from cdp_index.work.service import TaskList
from cdp_index.work.skills import Skill, SkillList
from cdp_index.work.skills_install import SkillChange
from cdp_index.work.skills_run import SkillRun
from cdp_index.work.tasks import Task
from cdp_index.work.transcripts.finding import TranscriptMessage, TranscriptMessages
from cdp_index.work.transcripts.service import TranscriptStatus

__all__ = [
    "AmbiguousError",
    "Answer",
    "AnswerCitation",
    "Atom",
    "Backup",
    "BuildReport",
    "BusyError",
    "Candidate",
    "CdpIndexError",
    "Change",
    "Checked",
    "Citation",
    "CodeReport",
    "CodeSymbol",
    "Collected",
    "CollectionItem",
    "CollectionSummary",
    "Companion",
    "Conflict",
    "Connected",
    "Converted",
    "DeadLetter",
    "Delivered",
    "Diagnosis",
    "Diagnostic",
    "Diff",
    "Dispute",
    "DocumentStatus",
    "Draft",
    "Drift",
    "Embedder",
    "Entity",
    "Evidence",
    "Exported",
    "ExtractedText",
    "Extraction",
    "FeedbackAnswer",
    "FeedbackAttachment",
    "FeedbackDetail",
    "FeedbackItem",
    "FeedbackList",
    "FeedbackMatches",
    "Finding",
    "Fix",
    "FixReport",
    "Forgotten",
    "FoundEntity",
    "FoundRelationship",
    "GraphPath",
    "GraphPaths",
    "Handoff",
    "HashEmbedder",
    "History",
    "Hit",
    "HostFile",
    "Imported",
    "IngestedText",
    "Initialized",
    "InputError",
    "Inspection",
    "InvalidItemError",
    "ItemList",
    "ItemWrite",
    "KnowledgeBase",
    "LimitError",
    "Links",
    "Member",
    "Metrics",
    "ModelError",
    "ModelOutageError",
    "Neighbor",
    "Neighborhood",
    "NewEntity",
    "NewMember",
    "NewObservation",
    "NewRelationship",
    "NotFoundError",
    "NoteAtom",
    "Observation",
    "Pack",
    "PassedOver",
    "Peer",
    "Place",
    "Point",
    "Preview",
    "Problem",
    "ProjectStatus",
    "Published",
    "Quote",
    "Recorded",
    "RefusedDelivery",
    "RefusedError",
    "Related",
    "Relationship",
    "Remembered",
    "Replication",
    "Request",
    "Resolved",
    "Restored",
    "SearchResult",
    "SensitiveError",
    "ServiceError",
    "SettingsError",
    "Shown",
    "Similar",
    "SimilarMatch",
    "Skill",
    "SkillChange",
    "SkillList",
    "SkillRun",
    "Slice",
    "Source",
    "SourceStatus",
    "StartingFile",
    "Status",
    "StorageError",
    "Subgraph",
    "Suggestion",
    "SymbolList",
    "Synced",
    "Table",
    "Task",
    "TaskList",
    "Theme",
    "Themes",
    "Timing",
    "TooNewError",
    "TranscriptMessage",
    "TranscriptMessages",
    "TranscriptStatus",
    "Trend",
    "UnexpectedError",
    "UntrustedError",
    "UsageError",
    "VectorHealth",
    "Verdict",
    "Via",
    "Waiting",
    "Why",
    "WhyItem",
    "WorkerFiles",
    "Written",
    "open",
    "open_database",
]
