"""Put_Worker_Document and Get_Worker_Documents."""

import hashlib
import secrets

from . import references, soap
from .records import Document
from .soap import leaf, tag

DATA = "ID? Filename Comment? File? Document_Category_Reference Worker_Reference Content_Type?"


def put(tenant, request):
    parts = soap.children(
        request, "Worker_Document_Reference? Worker_Document_Data", ["Add_Only", "version"]
    )
    add_only = soap.boolean(request.get(soap.WD + "Add_Only", "false"), request)
    given = soap.children(parts["Worker_Document_Data"], DATA)
    document = read(tenant, given)
    with tenant.lock:
        old = None
        if "Worker_Document_Reference" in parts:
            old = references.read_document(tenant, parts["Worker_Document_Reference"])
        if add_only and (old or document.file_id in tenant.records.documents_by_file_id):
            message = f"Worker Document, '{(old or document).file_id}' already exists."
            raise soap.invalid(message, parts["Worker_Document_Data"])
        if old:
            document.wid, document.file_id = old.wid, old.file_id
            tenant.records.remove_document(old)
        tenant.records.add_document(document)
    return references.to_document(document)


def read(tenant, given):
    filename = soap.text(given["Filename"], 255)
    if not filename:
        raise soap.malformed("Filename is required.", given["Filename"])
    content_type = soap.text(given.get("Content_Type"), 80)
    data = soap.file_bytes(tenant, given.get("File"))
    category = references.read_category(tenant, given["Document_Category_Reference"])
    worker = references.read_worker(tenant, given["Worker_Reference"])
    if category in tenant.forbidden_categories or references.is_forbidden(tenant, worker):
        raise soap.not_authorized()
    if category in tenant.inactive_categories:
        message = f"The Document Category '{category}' is inactive."
        raise soap.invalid(message, given["Document_Category_Reference"])
    allowed = tenant.file_types
    if allowed is not None and filename.rpartition(".")[2].lower() not in allowed:
        raise soap.invalid("This file type is not allowed in this tenant.", given["Filename"])
    wid = secrets.token_hex(16)
    their_id = soap.text(given.get("ID"))
    return Document(
        worker_id=worker.id,
        worker_wid=worker.wid,
        category=category,
        filename=filename,
        comment=soap.text(given.get("Comment")),
        content_type=content_type,
        data=data if tenant.keep_bytes else None,
        sha256=hashlib.sha256(data).hexdigest(),
        file_id=their_id if their_id and tenant.honours_id else f"WORKER_DOCUMENT-{wid[:16]}",
        wid=wid,
    )


def get(tenant, request):
    parts = soap.children(
        request, "Request_References? Response_Filter? Response_Group?", ["version"]
    )
    if "Request_References" in parts:
        listed = soap.children(parts["Request_References"], "Worker_Document_Reference+")
        found = [references.read_document(tenant, e) for e in listed["Worker_Document_Reference"]]
    else:
        tenant.violations.append("Get_Worker_Documents without references reads the whole tenant.")
        found = [] if tenant.hides_documents else tenant.documents.copy()
    groups = {"Include_Reference", "Include_Worker_Document_Data"}
    if "Response_Group" in parts:
        sequence = "Include_Reference? Include_Worker_Document_Data?"
        groups = soap.flags(parts["Response_Group"], sequence)

    def render(document):
        return tag(
            "Worker_Document",
            references.to_document(document) if "Include_Reference" in groups else "",
            describe(tenant, document) if "Include_Worker_Document_Data" in groups else "",
        )

    return soap.paged(tenant, parts.get("Response_Filter"), found, render)


def describe(tenant, document):
    return tag(
        "Worker_Document_Data",
        leaf("ID", document.file_id),
        leaf("Filename", document.filename),
        leaf("Comment", document.comment),
        soap.file_leaf(document.data),
        references.to_category(document.category),
        references.to_worker(tenant.records.workers[document.worker_wid]),
        leaf("Content_Type", document.content_type),
    )
