"""Get_Workers."""

import re

from . import references, soap
from .soap import leaf, tag

CRITERIA = (
    "Transaction_Log_Criteria_Data? Exclude_Inactive_Workers? Exclude_Employees? "
    "Exclude_Contingent_Workers?"
)
RANGE = "Updated_From? Updated_Through? Effective_From? Effective_Through?"
FLAG = re.compile(r"(Include|Exclude|Show)_\w+")
DEFAULT_GROUPS = {
    "Include_Reference",
    "Include_Personal_Information",
    "Include_Employment_Information",
}


def get(tenant, request):
    first = "Request_References"
    if request.find(soap.WD + first) is None:
        first = "Request_Criteria?"
    parts = soap.children(request, f"{first} Response_Filter? Response_Group?", ["version"])
    if "Request_References" in parts:
        found = references.read_workers(tenant, parts["Request_References"])
    else:
        found = search(tenant, parts.get("Request_Criteria"))
    groups = read_groups(parts["Response_Group"]) if "Response_Group" in parts else DEFAULT_GROUPS
    return soap.paged(
        tenant, parts.get("Response_Filter"), found, lambda w: describe(tenant, w, groups)
    )


def read_groups(element):
    # The real group has dozens of flags. Any name of the right shape passes, in any order.
    names = [name for child in element if FLAG.fullmatch(name := soap.name_of(child))]
    return soap.flags(element, " ".join(dict.fromkeys(names)))


def search(tenant, criteria):
    found = list(tenant.records.workers.values())
    given = {} if criteria is None else soap.children(criteria, CRITERIA)
    if (log := given.pop("Transaction_Log_Criteria_Data", None)) is not None:
        dates = soap.children(log, "Transaction_Date_Range_Data")["Transaction_Date_Range_Data"]
        ends = {name: soap.moment(e) for name, e in soap.children(dates, RANGE).items()}
        for kind in ("Updated", "Effective"):
            start, end = ends.get(f"{kind}_From"), ends.get(f"{kind}_Through")
            if bool(start) != bool(end):
                raise soap.invalid(f"{kind}_From and {kind}_Through are both required.", dates)
            if start:
                found = [worker for worker in found if start <= worker.updated <= end]
    excluded = {name for name, e in given.items() if soap.boolean(soap.text(e), e)}
    return [
        worker
        for worker in found
        if (worker.active or "Exclude_Inactive_Workers" not in excluded)
        and ("Exclude_Contingent_Workers" if worker.contingent else "Exclude_Employees")
        not in excluded
    ]


def describe(tenant, worker, groups):
    data = [leaf("Worker_ID", worker.id)]
    if "Include_Personal_Information" in groups:
        first, _, last = worker.name.rpartition(" ")
        name = (
            f"<wd:Name_Detail_Data wd:Formatted_Name={soap.quoteattr(worker.name)}>"
            f"{leaf('First_Name', first or None)}{leaf('Last_Name', last)}</wd:Name_Detail_Data>"
        )
        names = tag("Name_Data", tag("Legal_Name_Data", name), tag("Preferred_Name_Data", name))
        data.append(tag("Personal_Data", names))
    if "Include_Employment_Information" in groups:
        status = tag("Worker_Status_Data", leaf("Active", int(worker.active)))
        data.append(tag("Employment_Data", status))
    held = tenant.records.documents_by_worker.get(worker.wid)
    if held and "Include_Worker_Documents" in groups and not tenant.hides_documents:
        data.append(tag("Worker_Document_Data", *map(describe_document, held.copy())))
    return tag(
        "Worker",
        references.to_worker(worker) if "Include_Reference" in groups else "",
        leaf("Worker_Descriptor", worker.name),
        tag("Worker_Data", *data),
    )


def describe_document(document):
    detail = tag(
        "Worker_Document_Detail_Data",
        references.to_category(document.category),
        leaf("Filename", document.filename),
        leaf("Comment", document.comment),
        soap.file_leaf(document.data),
    )
    return tag("Worker_Document", references.to_document(document), detail)
