"""Checks that the right bytes reached the right worker, once. No time counts without this."""

from collections import Counter

from .failure import Failed, require
from .inputs import file_sha256


def check_same(place, expected, found):
    balance = Counter(expected)
    balance.subtract(found)
    missing, extra = +balance, -balance
    if missing or extra:
        raise Failed(
            f"{place}: {missing.total()} missing, {extra.total()} wrong or repeated. "
            f"Missing: {list(missing)[:3]}. Wrong or repeated: {list(extra)[:3]}"
        )


def check_tenant(tenant, receipts):
    found = (f"{each['sha256']} {each['worker_id']}" for each in tenant.documents())
    check_same("The stand-in", receipts, found)
    violations = tenant.ask("violations")
    require(not violations, f"The stand-in saw mistakes: {violations[:3]}")


def files_in(folder):
    return (path for path in folder.rglob("*") if path.is_file())


def check_copies(folder, receipts):
    """Files under their own names, which hold their workers' IDs."""
    found = (f"{file_sha256(path)} {path.name.split('_')[1]}" for path in files_in(folder))
    check_same(folder, receipts, found)


def check_store(store, receipts):
    digests = (each.split()[0] for each in receipts)
    check_same(store, digests, map(file_sha256, files_in(store)))
