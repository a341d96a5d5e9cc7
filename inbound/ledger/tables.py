"""The ledger's tables. A change here needs a migration. Times are seconds since the epoch."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
    text,
    types,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# Only INTEGER is SQLite's own row number.
Id = BigInteger().with_variant(Integer(), "sqlite")


def without_nul(value: str) -> str:
    return value.replace("\0", "\ufffd")


class _PostgresText(TypeDecorator[str]):
    """PostgreSQL refuses NUL, and one in a worker's name must not stop a feed."""

    impl = types.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and without_nul(value)


Text = types.Text().with_variant(_PostgresText(), "postgresql")


def _index(name: str, *columns: str, where: str) -> Index:
    """PostgreSQL gets the condition in its own module: naming it here would import its dialect."""
    return Index(name, *columns, sqlite_where=text(where))


events = Table(
    "events",
    metadata,
    Column("id", Id, primary_key=True),
    Column("feed", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("balanced", Boolean, nullable=False),
    Column("counts", JSON, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("started", Double, nullable=False),
    Column("finished", Double),
    Column("revision", Integer, nullable=False),  # each write counts it up, and so does a takeover
    Column("sender", Text),  # with several hosts: its process, while that may still send
    Index("events_by_feed", "feed", "id"),
    _index("events_running", "feed", where="finished IS NULL"),
)

# What each document is, and where it stands today.
documents = Table(
    "documents",
    metadata,
    Column("id", Id, primary_key=True),
    Column("feed", Text, nullable=False),
    Column("event_id", ForeignKey("events.id"), nullable=False),  # the one that first saw it
    Column("parent_id", ForeignKey("documents.id")),  # what it was cut from
    Column("root_id", ForeignKey("documents.id")),  # the received file that it lies in
    Column("raw_path", LargeBinary, nullable=False),
    Column("path", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("mtime", BigInteger, nullable=False),
    Column("blob", Text, nullable=False),
    Column("locator", JSON(none_as_null=True)),  # where in the blob
    Column("given", JSON(none_as_null=True)),  # fields from a manifest or a page
    Column("sha256", Text),
    Column("content_key", Text),
    Column("tags", Text, nullable=False),  # each tag between line breaks
    Column("outcome", Text, nullable=False),
    Column("reason", Text),
    Column("detail", Text),
    Column("hold", Text),  # a reason that stands until a person lifts it
    Column("hold_detail", Text),
    Column("name_id", Text),
    Column("worker_id", Text),
    Column("worker_name", Text),
    Column("category", Text),
    Column("checked", Text),  # whether its text confirms its worker, or why not
    Column("template_values", JSON(none_as_null=True)),  # kept only for a feed that has outputs
    Column("received", Double, nullable=False),
    Column("settled", Double),
    Index("documents_by_worker", "worker_id"),
    Index("documents_by_blob", "blob"),
    _index("documents_unsettled", "feed", "outcome", where="settled IS NULL"),
    _index("documents_by_root", "root_id", where="root_id IS NOT NULL"),
)

# The files that are known at each source. A row goes when its file is tidied away.
arrivals = Table(
    "arrivals",
    metadata,
    Column("feed", Text, primary_key=True),
    Column("raw_path", LargeBinary, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("mtime", BigInteger, nullable=False),
    Column("root", Integer, nullable=False),  # where in the path the configured folder ends
    Column("document_id", ForeignKey("documents.id")),  # none for a baseline
    sqlite_with_rowid=False,
)

# How each document came into an event and left it. Later events never change these rows.
event_documents = Table(
    "event_documents",
    metadata,
    Column("event_id", ForeignKey("events.id"), primary_key=True),
    Column("document_id", ForeignKey("documents.id"), primary_key=True),
    Column("origin", Text, nullable=False),  # retrieved, resumed or extracted
    Column("outcome", Text),  # none until the event decides
    Column("reason", Text),
    Column("detail", Text),
    Index("event_documents_by_document", "document_id"),
    sqlite_with_rowid=False,
)

messages = Table(
    "messages",
    metadata,
    Column("id", Id, primary_key=True),
    Column("event_id", ForeignKey("events.id"), nullable=False),
    Column("at", Double, nullable=False),
    Column("level", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("document_id", ForeignKey("documents.id")),
    Index("messages_by_event", "event_id", "id"),
    _index("messages_to_heed", "event_id", "id", where="level != 'INFO'"),
)
# Spelled as in the index, since SQLite cannot match a partial index to a bound value.
TO_HEED = text("level != 'INFO'")

# The key is the hash of destination, worker, category and content key, which makes them unique.
deliveries = Table(
    "deliveries",
    metadata,
    Column("key", Text, primary_key=True),
    Column("destination", Text, nullable=False),
    Column("worker_id", Text, nullable=False),
    Column("worker_wid", Text),
    Column("worker_name", Text, nullable=False),
    Column("category", Text, nullable=False),
    Column("content_key", Text, nullable=False),
    Column("text_key", Text),
    Column("filename", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("document_id", ForeignKey("documents.id"), nullable=False),
    Column("event_id", ForeignKey("events.id"), nullable=False),
    Column("sent_by", Double, nullable=False),
    Column("checked", Text),
    Column("is_fallback", Boolean, nullable=False),
    Column("confirmed", Boolean, nullable=False),
    Column("reference", Text),
    Column("echoed", Boolean, nullable=False),
    Index("deliveries_by_content", "content_key", "worker_id"),
    Index("deliveries_by_text", "text_key", "worker_id"),
    Index("deliveries_by_document", "document_id"),
)

# What was done to a document from outside its events, by whom, and when.
history = Table(
    "history",
    metadata,
    Column("id", Id, primary_key=True),
    Column("document_id", ForeignKey("documents.id"), nullable=False),
    Column("at", Double, nullable=False),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("note", Text, nullable=False),
    Index("history_by_document", "document_id"),
)

# An `assign` or a `dismiss`, which also binds later arrivals with the same content and ID.
decisions = Table(
    "decisions",
    metadata,
    Column("feed", Text, primary_key=True),
    Column("content_key", Text, primary_key=True),
    Column("name_id", Text, primary_key=True),
    Column("who", Text, nullable=False),
    Column("worker_id", Text),  # none for a dismissal
    Column("worker_wid", Text),
    Column("fields", JSON, nullable=False),
)

# Small things to remember between runs, such as where each feed delivers.
facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

# Those whom a feed's `expect` names, and who got no file in the event.
absentees = Table(
    "absentees",
    metadata,
    Column("event_id", ForeignKey("events.id"), primary_key=True),
    Column("worker_id", Text, primary_key=True),
    Column("worker_name", Text, nullable=False),
    sqlite_with_rowid=False,
)

# Files made from an event's documents. Their bytes are in the store.
outputs = Table(
    "outputs",
    metadata,
    Column("event_id", ForeignKey("events.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("filename", Text, nullable=False),
    Column("blob", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("row_count", BigInteger, nullable=False),
    Column("made", Double, nullable=False),
    Column("owed", JSON(none_as_null=True)),  # where it has still to be sent
    Index("outputs_by_blob", "blob"),
    _index("outputs_owed", "event_id", where="owed IS NOT NULL"),
)
