"""`inbound check` names the fix for each mistake once, and writes nothing."""

import copy
import shutil
from types import SimpleNamespace

import pytest

from tests.office import PUT, name_of, on_puts, slip
from tests.pgp import Keys
from tests.servers.sshd import make_key


def everything_in(folder):
    files = (path for path in folder.rglob("*") if path.name != "inbound.toml")
    return {path: path.is_file() and path.read_bytes() for path in files}


def check(office, *arguments):
    before, uploads = everything_in(office.folder), office.tenant.calls[PUT]
    result = office("check", "--json", *arguments)
    assert everything_in(office.folder) == before
    assert office.tenant.calls[PUT] == uploads
    return result


def results(result):
    return {each["check"]: each["result"] for each in result.records}


def line(result, name):
    (found,) = (each for each in result.records if each["check"] == name)
    return found


def assert_one_message(result, name, *words, status=1):
    (said,) = (each for each in result.records if each["result"] in ("failed", "warning"))
    assert (said["check"], said["result"], result.status) == (name, "failed", status)
    assert all(word in said["detail"] for word in words), said["detail"]
    assert not result.err


@pytest.fixture(autouse=True)
def free_space(monkeypatch):
    usage = SimpleNamespace(free=10**10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


@pytest.fixture
def two_feeds(sftp_office):
    """The second shares the first one's tables, and so each of its mistakes."""
    sftp_office.drop_slips(3)
    sftp_office.config["feeds"]["twin"] = sftp_office.feed
    return sftp_office


@pytest.mark.sqlite
def test_a_sound_set_up_passes_and_nothing_is_written(sftp_office):
    office = sftp_office
    office.drop_slips(3)
    (office.folder / "done").mkdir()
    office.source.update(after="archive", archive_to=str(office.folder / "done"))
    result = check(office)
    assert result.status == 0
    assert {name for name, said in results(result).items() if said != "ok"} == {"uploading"}
    assert "3 of 3 names" in line(result, "names")["detail"]
    assert office("check").out.endswith("0 warnings, 0 failed, 1 not checked.\n")
    assert office("check", "--quiet").out == ""


MISTAKES = {
    "wrong host key": (
        "source", {"host_keys": ["SHA256:" + "A" * 43]}, "host key, sign-in", "not the expected"
    ),
    "no host key": ("source", {"host_keys": []}, "host key, sign-in", 'host_keys = ["SHA256:'),
    "wrong folder": ("source", {"folders": ["/no/such/folder"]}, "folders", "Check `folders`"),
    "wrong secret": ("workday", {"client_secret": "wrong"}, "Workday sign-in", "client_secret"),
    "wrong tenant": ("workday", {"tenant": "acme2"}, "Workday sign-in", "`workday.tenant`"),
    "wrong version": ("workday", {"version": "v99.0"}, "reading back", "`workday.version`"),
    "no filter": (
        "lookup", {"data_source": "workersForHCMReporting"}, "lookup",
        "(dataSourceFilter = allWorkers)",
    ),
    "unknown source": ("lookup", {"data_source": "allWorker"}, "lookup", "is `allWorkers`"),
    "unknown field": ("lookup", {"id_field": "employeeId"}, "lookup", "is `employeeID`"),
    "bad expect": ("lookup", {"expect": "isActive = true"}, "lookup", "isActive"),
    "no roster": ("lookup", {"kind": "roster", "path": "gone.csv"}, "lookup", "`lookup.path`"),
    "unknown category": ("deliver", {"category": "PAYSLIPS"}, "categories", "is `PAYSLIP`"),
    "pattern": ("feed", {"pattern": "{id}-{type}.pdf"}, "names", "HR_21001_Payslip.pdf"),
    "id_format": ("feed", {"id_format": "E[0-9]+"}, "names", "`id_format`"),
}  # fmt: skip


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_the_config_gets_one_message(two_feeds, mistake):
    table, change, name, fix = MISTAKES[mistake]
    tables = {"feed": two_feeds.feed, "workday": two_feeds.workday} | two_feeds.feed
    tables[table].update(change)
    assert_one_message(check(two_feeds), name, fix)
    assert two_feeds.tenant.calls["token"] <= 1


@pytest.mark.parametrize(
    ("knob", "value", "name", "fix"),
    [
        ("forbidden_operations", {"wql", "dataSources"}, "lookup", "Workday Query Language"),
        ("forbidden_operations", {"Get_Worker_Documents"}, "reading back", "Get on the domain"),
        ("forbidden_fields", {"fullName"}, "lookup", "no field `fullName`"),
        ("inactive_categories", {"PAYSLIP"}, "categories", "inactive"),
        # The host that people sign in to answers with a page or a redirect.
        ("maintenance", "page", "Workday sign-in", "services host"),
        ("maintenance", "redirect", "Workday sign-in", "services host"),
    ],
)
def test_a_mistake_in_the_tenant_gets_one_message(two_feeds, knob, value, name, fix):
    setattr(two_feeds.tenant, knob, value)
    assert_one_message(check(two_feeds), name, fix)


def test_a_wrong_key_is_offered_once_for_all_feeds(two_feeds, openssh, tmp_path):
    make_key(tmp_path / "other")
    two_feeds.source["key_file"] = str(tmp_path / "other")
    twin = two_feeds.config["feeds"]["twin"] = copy.deepcopy(two_feeds.feed)
    twin["source"]["folders"] = [str(tmp_path)]
    with type(openssh)(tmp_path / "sshd", ["LogLevel VERBOSE"]) as server:
        for source in (two_feeds.source, twin["source"]):
            source.update(port=server.port, host_keys=[server.fingerprint])
        assert_one_message(check(two_feeds), "host key, sign-in", "`key_file`")
    assert server.log.read_text().count("Connection from") == 1


def test_a_wrong_password_is_tried_once(two_feeds, tenant):
    workday = {"url": tenant.url, "tenant": tenant.name, "username": tenant.username}
    two_feeds.config["workday"] = workday | {"password": "wrong"}
    two_feeds.feed["lookup"] = {"kind": "get_workers"}
    assert_one_message(check(two_feeds), "Workday sign-in", "INBOUND_WORKDAY__PASSWORD")
    assert tenant.account.bad_sign_ins == 1
    two_feeds.config["workday"]["password"] = tenant.password
    result = check(two_feeds, "pay")
    assert result.status == 0
    assert "Cannot tell" in line(result, "categories")["detail"]


def test_a_wrong_pgp_passphrase_gets_one_message(office, tmp_path):
    with Keys(tmp_path / "keys", passphrase="right") as keys:
        office.feed["pgp"] = {"keys": str(keys.secret_file), "passphrase": "wrong"}
        assert_one_message(check(office), "PGP keys", "`pgp.passphrase`")
        office.feed["pgp"]["passphrase"] = "right"
        assert keys.fingerprint[-16:] in line(check(office), "PGP keys")["detail"]


def test_a_bad_config_or_a_missing_secret_exits_2(office):
    del office.workday["client_secret"]
    assert_one_message(check(office), "Workday sign-in", "__CLIENT_SECRET", status=2)
    office.feed["patern"] = "x"
    assert_one_message(check(office), "config", "patern", status=2)


@pytest.mark.sqlite
def test_one_failure_hides_no_other(office, free_space):
    office.state.write_text("")
    free_space.free = 10**6
    office.source["folders"] = ["nowhere"]
    office.workday["refresh_token"] = "wrong"
    office.feed["deliver"] = {"kind": "command", "command": ["no-such-program"]}
    assert results(check(office)) == {
        "config": "ok",
        **dict.fromkeys(["state folder", "disk space", "Workday sign-in"], "failed"),
        **dict.fromkeys(["folders", "destination"], "failed"),
        **dict.fromkeys(["ledger", "names", "lookup"], "not_checked"),
    }


def test_a_ledger_that_remembers_another_destination_is_named(office):
    office.drop_slips(1)
    assert office.run().status == 0
    assert check(office).status == 0
    office.use_folder()
    assert_one_message(check(office), "ledger", "fresh `state_dir`", status=2)


def test_names_that_the_pattern_misses_are_a_warning_and_zips_do_not_count(office):
    office.drop_slips(2)
    office.drop("batch.zip", b"")
    office.drop("odd\x1b[2J.pdf", slip(21001))
    result = office("check")
    assert result.status == 0
    assert "reads 2 of 3 names" in result.out
    assert "odd\\x1b[2J.pdf" in result.out


def test_each_value_of_a_map_and_each_join_is_checked(office, tenant):
    office.config["maps"] = {"kinds": {"Payslip": "PAYSLIP", "P60": "TAXFORM"}}
    office.feed["deliver"]["category"] = "{{ maps.kinds[type] }}"
    assert_one_message(check(office), "categories", "`TAXFORM`", "`TAX_FORM`")
    office.feed["deliver"]["category"] = "{{ type }}"
    tenant.data_sources["units"] = [{"code": "HR"}]
    join = {"kind": "wql", "data_source": "units", "key": {"cod": "{{ unit }}"}}
    office.feed["joins"] = {"team": join}
    result = check(office)
    assert_one_message(result, "join team", "is `code`")
    assert results(result)["categories"] == "not_checked"


def test_a_test_alert_needs_a_channel_that_takes_it(office, tenant):
    assert_one_message(check(office, "--send-alert"), "alert", "[alerts]", status=2)
    office.config["alerts"] = {"webhook": {"url": f"{tenant.url}/no-such-hook"}}
    assert check(office).status == 0
    assert_one_message(check(office, "--send-alert"), "alert by webhook", "404")


def test_a_photo_feed_must_read_photos_only_if_it_depends_on_them(office, tenant):
    office.feed["deliver"] = {"kind": "photo"}
    assert results(check(office))["reading back"] == "ok"
    tenant.forbidden_operations = {"Get_Worker_Photos"}
    assert results(check(office))["reading back"] == "warning"
    office.feed["deliver"]["add_only"] = True
    assert_one_message(check(office), "reading back", "Get_Worker_Photos")


@pytest.mark.parametrize("honours_id", [True, False])
def test_an_upload_settles_the_open_points(office, tenant, honours_id):
    tenant.honours_id = honours_id
    result = office("check", "--json", "--upload-to", 21002, stdin="y\n")
    assert result.status == 0
    assert all(word in result.err for word in (name_of(21002), "acme", "cannot delete"))
    answers = {r["check"]: r["answer"] for r in result.records if r["answer"] is not None}
    assert answers == {
        "ID is kept": honours_id,
        "read by WID": True,
        **({"read by File_ID": True} if honours_id else {}),
        "read by worker": True,
        "repeat is refused": honours_id,
        "unknown is a fault": True,
        "invalid is ignored": False,
        "filter is enough": True,
        "IN ignores case": False,
        "token rotates": False,
        "left behind": len(tenant.documents),
    }
    assert [each.worker_id for each in tenant.documents] == ["21002"] * (1 if honours_id else 2)
    assert results(result)["size limit"] == "not_checked"
    assert not office.state.exists()


@pytest.mark.parametrize(("worker", "answer"), [(21001, "n\n"), (21001, ""), (99, "y\n")])
def test_nothing_is_uploaded_without_a_yes_and_a_worker(office, tenant, worker, answer):
    assert office("check", "--upload-to", worker, stdin=answer).status == 2
    assert not tenant.calls[PUT]


def upload(office):
    return office("check", "--json", "--upload-to", 21001, "--yes")


def test_a_refused_upload_names_the_domain(office, tenant):
    tenant.forbidden_operations = {PUT}
    result = upload(office)
    assert result.status == 1
    assert "Worker Data: Add Worker Documents" in line(result, "test upload")["detail"]
    assert line(result, "left behind")["answer"] == 0


def test_an_upload_does_not_repeat_that_reading_back_is_refused(office, tenant):
    tenant.forbidden_operations = {"Get_Worker_Documents"}
    said = results(upload(office))
    assert [name for name in said if said[name] in ("failed", "warning")] == ["reading back"]


def test_an_upload_shows_that_documents_are_hidden(office, tenant):
    tenant.hides_documents = True
    result = upload(office)
    assert (result.status, line(result, "read by WID")["answer"]) == (1, False)


def test_an_upload_with_no_reply_is_counted_and_not_repeated(office, tenant):
    tenant.mishap = on_puts("lose_reply", lambda nth: True)
    assert "perhaps 1 more" in line(upload(office), "left behind")["detail"]
    assert tenant.calls[PUT] == 1
