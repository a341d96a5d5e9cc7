"""The stand-in's own command, for a tenant that also has a custom report of its workers."""

from tests.servers.tenant import Tenant
from tests.servers.tenant import __main__ as command

REPORT = "ISU_Inbound/Workers"


def with_report(workers, **knobs):
    rows = [{"employeeID": w.id, "workdayID": w.wid, "fullName": w.name} for w in workers]
    return Tenant(workers, reports={REPORT: rows}, **knobs)


if __name__ == "__main__":
    command.Tenant = with_report
    command.main()
