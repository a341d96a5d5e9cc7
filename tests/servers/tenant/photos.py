"""Change_Person_Photo and Get_Worker_Photos."""

import hashlib
import secrets

from . import references, soap
from .records import Photo
from .soap import leaf, tag

IMAGE_STARTS = (b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"GIF87a", b"GIF89a")


def change(tenant, request):
    parts = soap.children(request, "Business_Process_Parameters? Person_Photo_Data", ["version"])
    if "Business_Process_Parameters" in parts:
        soap.flags(parts["Business_Process_Parameters"], "Auto_Complete? Run_Now?")
    person = soap.children(parts["Person_Photo_Data"], "Person_Reference Photo_Data")
    given = soap.children(person["Photo_Data"], "Filename File")
    worker = references.read_worker(tenant, person["Person_Reference"])
    if references.is_forbidden(tenant, worker):
        raise soap.not_authorized()
    filename = soap.text(given["Filename"], 255)
    data = soap.file_bytes(tenant, given["File"])
    if not data.startswith(IMAGE_STARTS):
        raise soap.invalid("The photo must be a JPEG, PNG or GIF image.", given["File"])
    sha256 = hashlib.sha256(data).hexdigest()
    with tenant.lock:
        kept = data if tenant.keep_bytes else None
        tenant.records.add_photo(Photo(worker.id, worker.wid, filename, kept, sha256))
    return soap.reference("Photo_Change_Event_Reference", {"WID": secrets.token_hex(16)})


def get(tenant, request):
    parts = soap.children(
        request, "Request_References? Response_Filter? Response_Group?", ["version"]
    )
    if "Request_References" in parts:
        found = references.read_workers(tenant, parts["Request_References"])
    else:
        found = [tenant.records.workers[wid] for wid in list(tenant.records.photo_by_worker)]

    def render(worker):
        data = ""
        photo = tenant.records.photo_by_worker.get(worker.wid)
        if photo and not tenant.hides_documents:
            content = leaf("Filename", photo.filename), soap.file_leaf(photo.data)
            data = tag("Worker_Photo_Data", *content)
        return tag("Worker_Photo", references.to_worker(worker), data)

    return soap.paged(tenant, parts.get("Response_Filter"), found, render)
