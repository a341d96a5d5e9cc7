"""Getting a ledger onto PostgreSQL, and the mistakes on the way."""

import shutil
import subprocess
import sys

import pytest

from inbound.demo.samples import payslip_page, pdf
from inbound.errors import StateError
from inbound.ledger.event import Event
from inbound.ledger.locks import Held
from inbound.model import Level
from tests.office import slip, wait_until
from tests.servers.postgresql import PASSWORD
from tests.servers.sshd import free_port
from tests.servers.tenant import Worker
from tests.test_containers import zipped


def everything(office):
    commands = ["events"], ["documents"], ["show", 1, "--all"], ["history", 4], ["status"]
    return [office(*command, "--json").records for command in commands]


@pytest.fixture
def used_office(office, tenant):
    tenant.add_worker(Worker("90001", "Nul\0Name"))
    office.drop_slips(3)
    office.drop("bad name.pdf", b"x")
    office.drop("HR_90001_Pay.pdf", pdf([payslip_page("90001")]))
    office.drop("all.zip", zipped({"HR_21010_Pay.pdf": slip(21010), "HR_5_Pay.pdf": slip(5)}))
    office.run()
    office("dismiss", "--reason", "name_mismatch", "--yes")
    return office


@pytest.mark.sqlite
def test_a_moved_ledger_is_whole_and_goes_on(used_office, tenant, postgres):
    office, before = used_office, everything(used_office)
    office.config["database_url"] = postgres.new_database()
    assert "inbound move-ledger" in office.run().err

    (moved,) = office("move-ledger", "--json").records

    assert (moved["rows"]["documents"], moved["rows"]["deliveries"]) == (8, 5)
    for one, other in zip(everything(office)[:4], before, strict=False):
        assert repr(one) == repr(other).replace("\\x00", "\ufffd")
    office.drop_slips(1, first=21004)
    assert office.run().counts == {"listed": 7, "known": 6, "retrieved": 1, "delivered": 1}
    assert "delivered" not in office("reprocess", "pay", office.inbox, "--json").counts
    assert len(tenant.documents) == 6
    assert "nothing to move" in office("move-ledger").err
    office.config["database_url"] = postgres.new_database()
    assert "sent again" in office("check").out
    assert "sent again" in office.run().failure
    del office.config["database_url"]
    assert "is on PostgreSQL" in office.run().err


@pytest.mark.sqlite
def test_a_move_that_was_cut_off_is_finished_and_another_ledger_is_left_alone(
    used_office, postgres
):
    office, file = used_office, used_office.state / "ledger.sqlite"
    office.config["database_url"] = postgres.new_database()
    office("move-ledger")
    file.with_suffix(".sqlite.moved").rename(file)
    office.config["database_url"], first = postgres.new_database(), office.config["database_url"]
    office("run", "--set", "state_dir=other.state")

    assert "has another ledger" in office("move-ledger").err
    office.config["database_url"] = first
    postgres.ask(first.rpartition("/")[2], "DELETE FROM facts WHERE name LIKE 'last mark%'")
    assert office("move-ledger").status == 0


@pytest.mark.sqlite
def test_a_ledger_in_use_is_not_moved(office, postgres):
    with office.start("watch") as daemon:
        wait_until(lambda: "Watching." in office.log)
        refused = office("move-ledger", "--set", f"database_url={postgres.new_database()}")
        daemon.terminate()

    assert "Stop the daemon" in refused.err
    assert (office.state / "ledger.sqlite").exists()


@pytest.mark.postgresql
@pytest.mark.parametrize("is_copy", [True, False])
def test_a_host_without_the_shared_store_is_told_and_stores_nothing(office, tenant, is_copy):
    def finding(*options):
        found = office("check", "--json", *options).records
        return next(each for each in found if each["check"] == "shared store")

    assert finding()["result"] == "not_checked"
    office.run()
    if is_copy:
        shutil.copytree(office.state, office.folder / "local.state")
    office.run()
    office.drop_slips(1)
    elsewhere = "--set", "state_dir=local.state"

    assert finding()["result"] == "ok"
    assert "must mount the same `state_dir`" in finding(*elsewhere)["detail"]
    assert "must mount the same" in office.run(*elsewhere).failure
    assert not office.documents()
    assert office("adopt-store", *elsewhere).status == 2
    assert office("adopt-store", "--yes", *elsewhere).status == 0
    assert office.run(*elsewhere).counts["delivered"] == 1


@pytest.mark.postgresql
@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("postgresql://", "mysql://", "write postgresql://"),
        ("@127", "x@127", "password authentication failed"),
        ("@127", "%zz@127", "cannot be read"),
        ("/ledger", "/nothing", "does not exist"),
        ("/ledger", "/postgres?application_name=", "permission denied"),
        ("/ledger", "/postgres?options=-csearch_path%3Dnone&application_name=", "no schema"),
        ("/ledger", "/postgres?port={closed}&application_name=", "refused"),
    ],
)
def test_a_wrong_url_gets_one_message_without_its_password(office, postgres, old, new, said):
    postgres.ask("postgres", "REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # as from version 15
    url = office.config["database_url"].replace(old, new.format(closed=free_port()))
    office.config["database_url"] = url

    result = office.run()

    assert result.status in (1, 2)
    assert said in result.err
    assert PASSWORD not in result.err + office("check").out


@pytest.mark.both_ledgers
def test_an_event_that_was_taken_over_cannot_be_written_by_its_old_owner(office):
    with office.ledger() as ledger:
        old = Event.open(ledger, "pay", "run", Held())
        old.say(Level.INFO, "before")
        (new,) = Event.take_over(ledger, "pay", Held())
        with pytest.raises(StateError, match="no longer"):
            old.say(Level.INFO, "after")
        assert new.close().balanced

    assert ("after",) not in office.sql("SELECT text FROM messages")


@pytest.mark.sqlite
def test_one_host_imports_none_of_this(office):
    office.drop_slips(1)
    office.save()
    without = (
        "import sys; sys.modules.update(psycopg=None, procrastinate=None);"
        "sys.modules['sqlalchemy.dialects.postgresql'] = None;"
        "import inbound.service.daemon, inbound.cli; inbound.cli.main()"
    )

    def run(*arguments):
        command = [sys.executable, "-c", without, "--config", office.path, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    assert run("run").returncode == 0
    assert "needs PostgreSQL" in run("watch", "--cluster").stderr
    asked = run("watch", "--cluster", "--set", "database_url=postgresql://127.0.0.1/x")
    assert "pip install '.[cluster]'" in asked.stderr
