"""The names that `import cdp_index` offers. Everything else in the package may change."""

from cdp_index.agents.hosts.setup import Connected, HostFile
from cdp_index.agents.skills.facade import Skill, SkillList
from cdp_index.agents.skills.install import SkillChange
from cdp_index.agents.skills.run import SkillRun
from cdp_index.agents.transcripts.facade import TranscriptStatus
from cdp_index.agents.transcripts.finding import TranscriptMessage, TranscriptMessages
from cdp_index.agents.work.candidates import Candidate
from cdp_index.agents.work.facade import TaskList
from cdp_index.agents.work.handoffs import Handoff
from cdp_index.agents.work.tasks import Task
from cdp_index.answers.ai.answers import Answer, AnswerCitation
from cdp_index.answers.ai.documents import DocumentStatus, Extraction
from cdp_index.answers.ai.extraction import FoundEntity, FoundRelationship
from cdp_index.answers.ai.notes import IngestedText, NoteAtom
from cdp_index.answers.ai.storing import ExtractedText
from cdp_index.answers.ai.verdicts import Verdict
from cdp_index.answers.context.files import StartingFile
from cdp_index.answers.context.pack import Pack
from cdp_index.answers.search.results import Conflict, Hit, SearchResult, Via
from cdp_index.answers.search.show import Shown
from cdp_index.answers.why.gather import Companion, Place, Why, WhyItem
from cdp_index.answers.workspace.facade import Links, Peer
from cdp_index.api import KnowledgeBase, open, open_database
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
from cdp_index.knowledge.analytics.trends import Point, Slice, Trend
from cdp_index.knowledge.code.indexing import CodeReport
from cdp_index.knowledge.code.lookup import CodeSymbol, SymbolList
from cdp_index.knowledge.collections.checking import Checked
from cdp_index.knowledge.collections.checks.inspectors.inspection import Inspection
from cdp_index.knowledge.collections.drafting import Draft
from cdp_index.knowledge.collections.editing.fixing import Fix, FixReport
from cdp_index.knowledge.collections.editing.listing import (
    CollectionItem,
    CollectionSummary,
    ItemList,
)
from cdp_index.knowledge.collections.editing.writes import InvalidItemError, ItemWrite
from cdp_index.knowledge.collections.items import Diagnostic
from cdp_index.knowledge.collections.katalyst.convert import Converted
from cdp_index.knowledge.feedback.facade import FeedbackMatches
from cdp_index.knowledge.feedback.periods import Period
from cdp_index.knowledge.feedback.reading import (
    AreaCount,
    FeedbackAnswer,
    FeedbackAttachment,
    FeedbackDetail,
    FeedbackItem,
    FeedbackList,
)
from cdp_index.knowledge.feedback.review import Preview, Waiting
from cdp_index.knowledge.feedback.themes import Quote, Theme, Themes
from cdp_index.knowledge.graph.batch import Recorded
from cdp_index.knowledge.graph.changes import Written
from cdp_index.knowledge.graph.drafts import NewEntity, NewMember, NewObservation, NewRelationship
from cdp_index.knowledge.graph.events import Citation
from cdp_index.knowledge.graph.finding import Similar, SimilarMatch, Subgraph
from cdp_index.knowledge.graph.model import Entity, Member, Observation, Relationship, Source
from cdp_index.knowledge.graph.paths import GraphPath, GraphPaths
from cdp_index.knowledge.graph.traversal import Neighbor, Neighborhood
from cdp_index.knowledge.memory.acts import Resolved
from cdp_index.knowledge.memory.atoms import Atom
from cdp_index.knowledge.memory.branch import Diff
from cdp_index.knowledge.memory.conflicts import Dispute, Suggestion
from cdp_index.knowledge.memory.drift import Drift
from cdp_index.knowledge.memory.events import Evidence
from cdp_index.knowledge.memory.history import Change, History
from cdp_index.knowledge.memory.nearby import Note
from cdp_index.knowledge.memory.remember import Related, Remembered
from cdp_index.knowledge.memory.review import Review
from cdp_index.knowledge.memory.tidying import Collected
from cdp_index.knowledge.memory.transfer import Imported, ImportedNote
from cdp_index.providers.typeform.webhooks import Delivered, RefusedDelivery
from cdp_index.sharing.litestream import Replication
from cdp_index.sharing.publish import Published
from cdp_index.sharing.worker.files import WorkerFiles
from cdp_index.store.index.loader import Problem
from cdp_index.store.index.runs import SourceStatus, Synced
from cdp_index.store.index.sql import Table
from cdp_index.store.records.checks import SensitiveError
from cdp_index.store.records.results import Exported
from cdp_index.store.repo.init import Initialized
from cdp_index.store.repo.trust import Request
from cdp_index.store.vectors.embedder import Embedder
from cdp_index.store.vectors.hashing import HashEmbedder
from cdp_index.store.vectors.health import DeadLetter, VectorHealth
from cdp_index.upkeep.backups import Backup, Restored
from cdp_index.upkeep.build import BuildReport
from cdp_index.upkeep.doctor import Diagnosis, Finding
from cdp_index.upkeep.forget.forgetting import Forgotten
from cdp_index.upkeep.metrics import Metrics, Timing
from cdp_index.upkeep.passed_over import PassedOver
from cdp_index.upkeep.status import ProjectStatus, Status

__all__ = [
    "AmbiguousError",
    "Answer",
    "AnswerCitation",
    "AreaCount",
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
    "ImportedNote",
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
    "Note",
    "NoteAtom",
    "Observation",
    "Pack",
    "PassedOver",
    "Peer",
    "Period",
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
    "Review",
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
