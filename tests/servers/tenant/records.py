"""What the tenant holds: workers, their documents and their photos."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime

OWNED_CATEGORIES = frozenset({"OTHER_DOCUMENTS", "OFFERS", "BENEFITS"})


def wid_of(*parts):
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


@dataclass(slots=True)
class Worker:
    id: str
    name: str
    wid: str = ""
    fields: dict = field(default_factory=dict)
    contingent: bool = False
    active: bool = True
    updated: datetime = datetime(2020, 1, 1, tzinfo=UTC)  # Its entry in the transaction log.

    def __post_init__(self):
        self.wid = self.wid or wid_of("worker", self.id, self.name, self.contingent)

    @property
    def id_type(self):
        return "Contingent_Worker_ID" if self.contingent else "Employee_ID"


@dataclass(slots=True)
class Document:
    worker_id: str
    worker_wid: str
    category: str
    filename: str
    comment: str | None
    content_type: str | None
    data: bytes | None
    sha256: str
    file_id: str
    wid: str


@dataclass(slots=True)
class Photo:
    worker_id: str
    worker_wid: str
    filename: str
    data: bytes | None
    sha256: str


class Records:
    """Every look-up by ID is indexed. Writers hold the tenant's lock."""

    def __init__(self):
        self.workers = {}
        self.workers_by_id = {}
        self.extra_fields = set()
        self.documents = []
        self.documents_by_wid = {}
        self.documents_by_file_id = {}
        self.documents_by_worker = {}
        self.photos = []
        self.photo_by_worker = {}

    def add_worker(self, worker):
        if worker.wid in self.workers:
            raise ValueError(f"The tenant already has {worker.name} ({worker.id}).")
        self.workers[worker.wid] = worker
        self.workers_by_id.setdefault(worker.id, []).append(worker)
        self.extra_fields.update(worker.fields)

    def find_worker(self, id_type, value):
        if id_type == "WID":
            return self.workers.get(value)
        return next((w for w in self.workers_by_id.get(value, ()) if w.id_type == id_type), None)

    def find_document(self, id_type, value):
        index = {"WID": self.documents_by_wid, "File_ID": self.documents_by_file_id}
        return index.get(id_type, {}).get(value)

    def add_document(self, document):
        self.documents.append(document)
        self.documents_by_wid[document.wid] = document
        self.documents_by_file_id[document.file_id] = document
        self.documents_by_worker.setdefault(document.worker_wid, []).append(document)

    def remove_document(self, document):
        self.documents.remove(document)
        self.documents_by_worker[document.worker_wid].remove(document)
        del self.documents_by_wid[document.wid]
        if self.documents_by_file_id.get(document.file_id) is document:
            del self.documents_by_file_id[document.file_id]

    def add_photo(self, photo):
        self.photos.append(photo)
        self.photo_by_worker[photo.worker_wid] = photo

    def drop_uploads(self):
        for held in (
            self.documents,
            self.documents_by_wid,
            self.documents_by_file_id,
            self.documents_by_worker,
            self.photos,
            self.photo_by_worker,
        ):
            held.clear()
