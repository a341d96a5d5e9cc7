"""Alerts reach real SMTP and HTTP servers, once each, and never change an outcome."""

import email
import email.policy
import json
import random
import re
import signal
import socket
import ssl
import time
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from inbound.errors import SourceError, StateError
from inbound.ledger.database import Ledger
from inbound.service import alerts, channels
from inbound.settings.alerts import AlertSettings
from inbound.settings.load import load
from inbound.wiring import Site
from tests.office import slip, wait_until
from tests.servers.tenant.server import Reply, Server, Silence
from tests.test_tenant_strain import certificate

SECRET = "s3cret-path"


class Hook:
    def __init__(self):
        self.status, self.alerts, self.pings = 200, [], []
        self.server = Server(self.answer, 0, None)
        self.server.start()
        self.url = f"http://127.0.0.1:{self.server.port}/{SECRET}"

    def answer(self, request):
        if self.status is None:
            return Silence.HANG
        if request.method == "GET":
            self.pings.append(request.path.rpartition("/")[2])
        elif self.status == 200:
            self.alerts.append(json.loads(request.body))
        return Reply(self.status, "text/plain", b"")

    @property
    def kinds(self):
        return [alert["kind"] for alert in self.alerts]


@pytest.fixture
def hook(office):
    hook = Hook()
    office.config["alerts"] = {"webhook": {"url": hook.url}}
    office.workday["attempts"] = 1
    yield hook
    hook.server.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.append((message, envelope.rcpt_tos, bool(session.ssl), session.authenticated))
        return "250 OK"


@pytest.fixture
def smtp(office, tmp_path, monkeypatch):
    started = []

    def start(*, tls, trusted=True):
        mailbox, options = Mailbox(), {}
        settings = {"host": "127.0.0.1", "port": free_port(), "sender": "inbound@example.com"}
        settings["to"] = ["a@example.com", "b@example.com"]
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate(tmp_path))
            options = {
                "tls_context": context,
                "require_starttls": True,
                "authenticator": lambda *args: AuthResult(
                    success=args[-1].password == SECRET.encode(), handled=False
                ),
            }
            settings |= {"user": "inbound", "password": SECRET}
            if trusted:
                monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        started.append(Controller(mailbox, "127.0.0.1", settings["port"], **options))
        started[-1].start()
        office.config.setdefault("alerts", {})["email"] = settings
        return mailbox

    yield start
    for controller in started:
        controller.stop()


def run(office):
    alerts._memories.clear()  # under cron each run is a new process
    return office.run()


def site_of(office):
    office.save()
    return Site(load(office.path))


def test_an_outage_alerts_once_and_once_more_on_recovery(office, hook):
    office.config["alerts"]["heartbeat_url"] = f"{hook.url}/shared"
    office.drop_slips(3)
    office.tenant.stop()
    assert [run(office).status for _ in range(3)] == [1, 1, 1]
    assert (hook.kinds, hook.pings) == (["failure"], [])
    with site_of(office) as site:
        alerts.after_quiet_look(site, "pay")  # the documents are still pending
    assert (hook.kinds, hook.pings) == (["failure"], [])

    office.tenant.start()
    assert run(office).status == 0
    office.feed["heartbeat_url"] = f"{hook.url}/own"
    run(office)

    assert (hook.kinds, hook.pings) == (["failure", "recovery"], ["shared", "own"])
    assert hook.alerts[1]["counts"]["delivered"] == 3


@pytest.mark.parametrize("filenames", [False, True])
def test_filenames_and_ids_are_sent_only_by_choice(office, hook, filenames):
    office.config["alerts"]["filenames"] = filenames
    office.drop("HR_99999_Payslip.pdf", slip(21001))
    office.drop("Jane Doe.pdf", slip(21002))
    assert run(office).status == 3
    run(office)

    (alert,) = hook.alerts
    assert alert["title"] == "pay: 2 documents need attention"
    assert alert["reasons"] == {"name_mismatch": 1, "no_such_worker": 1}
    assert "Have the file renamed" in alert["text"]
    assert [word in json.dumps(alert) for word in ("Jane", "99999")] == [filenames] * 2


def test_an_unreadable_file_alerts_once(office, hook):
    office.source["max_size"] = 10
    office.drop_slips(2)
    assert [run(office).counts["unreadable"] for _ in range(2)] == [2, 2]
    office.drop_slips(1, first=21010)
    run(office)
    assert [alert["text"][:12] for alert in hook.alerts] == ["2 unreadable", "1 unreadable"]
    assert "HR_" not in json.dumps(hook.alerts)


def test_a_stop_on_request_is_no_alert(office, hook):
    office.workday["concurrency"] = 1
    office.tenant.latency = 0.05
    office.drop_slips(100)
    with office.start("run", "--json") as process:
        wait_until(lambda: office.tenant.documents)
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.stdout.read())["counts"]["pending"]
    assert hook.alerts == []


def test_a_failure_that_leaves_no_event_alerts_once(office, hook):
    office.drop_slips(1)
    run(office)
    office.use_folder()
    assert [run(office).status for _ in range(2)] == [2, 2]
    assert hook.kinds == ["failure"]


def test_alerts_need_no_ledger(office, hook, monkeypatch):
    def broken(_):
        raise StateError("The disk is full.")

    with site_of(office) as site:
        with monkeypatch.context() as patch:
            patch.setattr(Ledger, "read", broken)
            for _ in range(2):
                alerts.after_trouble(site, "pay", StateError("The disk is full."))
        assert "free space" in hook.alerts[0]["text"]
        alerts.after_quiet_look(site, "pay")
    assert hook.kinds == ["failure", "recovery"]


@pytest.mark.parametrize("status", [500, None])
def test_a_broken_channel_changes_nothing_and_catches_up_alone(office, hook, smtp, status):
    mailbox = smtp(tls=False)
    office.config["alerts"]["timeout"] = "2s"
    hook.status = status
    office.drop_slips(1)
    office.drop("notes.pdf", slip(21002))
    result = run(office)
    assert (result.status, result.counts["delivered"]) == (3, 1)
    assert any("not sent by webhook" in line for line in result.warnings)
    assert SECRET not in result.err

    hook.status = 200
    run(office)
    run(office)
    assert (hook.kinds, len(mailbox)) == (["attention"], 1)


@pytest.fixture
def clock(monkeypatch):
    now = [time.time()]
    for module in (alerts, channels):
        monkeypatch.setattr(module, "time", lambda: now[0])
    return now


def test_unsent_alerts_are_bounded_and_retried_once_a_minute(office, hook, clock):
    hook.status = 503
    with site_of(office) as site:
        for _ in range(12):
            alerts.after_trouble(site, "pay", SourceError("down"))
            alerts.after_quiet_look(site, "pay")
        hook.status = 200
        alerts.check_silence(site, "pay")
        assert hook.kinds == []
        clock[0] += 61
        alerts.check_silence(site, "pay")
    assert hook.kinds == ["failure", "recovery"] * 10


def test_quiet_looks_ping_once_a_minute(office, hook, clock):
    office.feed["heartbeat_url"] = hook.url
    with site_of(office) as site:
        for _ in range(4):
            alerts.after_quiet_look(site, "pay")
            clock[0] += 35
    assert len(hook.pings) == 2


def test_each_silent_deadline_alerts_once(office, hook, clock):
    due = datetime.fromtimestamp(clock[0] + 3600, UTC)
    office.feed |= {"expect_by": f"{due.minute} {due.hour} * * *", "timezone": "UTC"}
    office.drop_slips(1)
    run(office)
    counts = []
    with site_of(office) as site:
        for hours in (0, 2, 24, 0, 1, 24, 72):
            clock[0] += hours * 3600
            alerts._memories.clear()
            alerts.check_silence(site, "pay")
            counts.append(len(hook.alerts))
    assert counts == [0, 0, 1, 1, 1, 2, 3]
    assert "2 earlier deadlines" in hook.alerts[-1]["text"]


def test_mail_goes_encrypted_and_signed_in_to_every_recipient(office, smtp):
    mailbox = smtp(tls=True)
    office.config["alerts"]["filenames"] = True
    office.drop("Zoë\r\nBcc: c@example.com\r\n.\r\n.pdf", slip(21001))
    run(office)
    ((message, *how),) = mailbox
    assert how == [["a@example.com", "b@example.com"], True, True]
    assert message["Subject"] == "[inbound] pay: 1 document needs attention"
    assert r"Zoë\r\nBcc" in message.get_content()


@pytest.mark.parametrize("problem", ["not trusted", "STARTTLS", "refused the sign-in"])
def test_mail_is_not_sent_unsafely(office, smtp, monkeypatch, problem):
    mailbox = smtp(tls=problem != "STARTTLS", trusted=problem != "not trusted")
    office.config["alerts"]["email"] |= {"user": "inbound", "password": "wrong"}
    monkeypatch.setattr(channels, "is_loopback", lambda host: False)
    with site_of(office) as site:
        assert problem in alerts.send_test(site)["email"]
    assert mailbox == []


def test_the_documented_templates_give_json_for_any_text(hook):
    page = (Path(__file__).parents[1] / "docs/alerts.md").read_text()
    blocks = [tomllib.loads(block) for block in re.findall(r"```toml\n(.*?)```", page, re.S)]
    first, slack, teams = (block["alerts"] for block in blocks)
    assert AlertSettings(**first).channels == ["email", "webhook"]
    pieces = [*"\"\\'{}&é😀\t\0", "<!channel>", "{{ 1 }}"]
    for seed in range(10):
        text = "".join(random.Random(seed).choices(pieces, k=30))
        for example in (slack, teams):
            settings = AlertSettings(webhook=example["webhook"] | {"url": hook.url})
            alert = channels.Alert("test", None, text, f"{text}\n{text}")
            assert channels.send(settings, "webhook", alert) is None
        assert "<" not in hook.alerts[-2]["text"]
        card = hook.alerts[-1]["attachments"][0]["content"]
        assert [block["inlines"][0]["text"] for block in card["body"]] == [text] * 3


MAIL = {"host": "smtp.example.com", "sender": "a@example.com", "to": "b@example.com"}
HOOK = {"url": f"https://example.com/{SECRET}"}


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"heartbeat_url": f"http://example.com/{SECRET}"}, "https://"),
        ({"webhook": {"url": f"https://example.com:{SECRET}"}}, "https://"),
        ({"webhook": HOOK | {"template": '{"text": "{{ text }}"}'}}, "tojson"),
        ({"webhook": HOOK | {"template": "{{ body | tojson }}"}}, "`body` is none of"),
        ({"email": MAIL | {"to": "b@example.com\nBcc: c@example.com"}}, "bare address"),
        ({"email": MAIL | {"to": []}}, "alerts.email.to"),
        ({"email": MAIL | {"starttls": False}}, "only for loopback"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_secret(office, table, said):
    office.config["alerts"] = table
    result = office("events")
    assert result.status == 2
    assert said in result.err
    assert SECRET not in result.err
