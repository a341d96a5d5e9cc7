"""Which SOAP operations exist, in which services and versions."""

import re

from . import documents, photos, soap, workers

OPERATIONS = {
    ("Staffing", "Put_Worker_Document"): documents.put,
    ("Staffing", "Get_Worker_Documents"): documents.get,
    ("Staffing", "Get_Workers"): workers.get,
    ("Human_Resources", "Get_Workers"): workers.get,
    ("Human_Resources", "Change_Person_Photo"): photos.change,
    ("Human_Resources", "Get_Worker_Photos"): photos.get,
}
SERVICES = {service for service, _ in OPERATIONS}
VERSION = re.compile(r"v(2[6-9]|3\d|4[0-6])\.[0-2]")


def perform(tenant, service, version, operation, request):
    if service not in SERVICES or not VERSION.fullmatch(version):
        raise soap.invalid("The web service or version is invalid for the requested operation")
    if not VERSION.fullmatch(request.get(soap.WD + "version", version)):
        raise soap.invalid("Invalid request service version")
    if (service, operation) not in OPERATIONS:
        raise soap.invalid("The web service or version is invalid for the requested operation")
    content = OPERATIONS[service, operation](tenant, request)
    name = f"wd:{operation}_Response"
    return soap.envelope(
        200, f'<{name} xmlns:wd="{soap.WORKDAY}" wd:version="{version}">{content}</{name}>'
    )
