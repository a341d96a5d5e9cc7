"""References to workers, categories and documents, read from requests and written in replies."""

from . import soap
from .records import OWNED_CATEGORIES, wid_of

WORKER_TYPES = ("WID", "Employee_ID", "Contingent_Worker_ID")
CATEGORY_TYPES = ("WID", "Document_Category_ID", "Document_Category__Workday_Owned__ID")


def is_forbidden(tenant, worker):
    return worker.id in tenant.forbidden_workers or worker.wid in tenant.forbidden_workers


def read_worker(tenant, element):
    return soap.resolve(element, WORKER_TYPES, tenant.records.find_worker)


def read_workers(tenant, element):
    """One unknown reference faults the request, whatever the attributes ask for."""
    attributes = ["Skip_Non_Existing_Instances", "Ignore_Invalid_References"]
    listed = soap.children(element, "Worker_Reference+", attributes)["Worker_Reference"]
    found = [read_worker(tenant, reference) for reference in listed]
    return list({worker.wid: worker for worker in found}.values())


def read_category(tenant, element):
    def find(kind, value):
        known = {*tenant.categories, *tenant.inactive_categories}
        if kind == "WID":
            return next((name for name in known if wid_of("category", name) == value), None)
        return value if value in known and kind == category_type(value) else None

    return soap.resolve(element, CATEGORY_TYPES, find)


def read_document(tenant, element):
    def find(kind, value):
        return None if tenant.hides_documents else tenant.records.find_document(kind, value)

    return soap.resolve(element, ("WID", "File_ID"), find)


def category_type(name):
    return CATEGORY_TYPES[2 if name in OWNED_CATEGORIES else 1]


def to_worker(worker, name="Worker_Reference"):
    return soap.reference(name, {"WID": worker.wid, worker.id_type: worker.id}, worker.name)


def to_category(name):
    ids = {"WID": wid_of("category", name), category_type(name): name}
    return soap.reference("Document_Category_Reference", ids)


def to_document(document):
    ids = {"WID": document.wid, "File_ID": document.file_id}
    return soap.reference("Worker_Document_Reference", ids)
