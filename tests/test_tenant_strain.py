"""A tenant that throttles, expires tokens, refuses or goes away."""

import contextlib
import datetime
import heapq
import ipaddress
import select
import socket
import socketserver
import threading

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from inbound.workday.throttle import Throttle
from tests.office import LONG, PUT, Office, on_puts, slip, workers
from tests.servers.tenant import Tenant


def test_a_tenant_that_takes_four_at_once_gets_everything(office, tenant):
    tenant.capacity, tenant.latency = 4, 0.02
    office.workday["concurrency"] = 16
    office.drop_slips(count := 2000 if LONG else 300)

    assert office.run().counts["delivered"] == count
    assert 0 < tenant.throttled < count / 3
    office.assert_each_arrived_once()


@pytest.mark.parametrize("capacity", [1, 4, 9, 30])
@pytest.mark.parametrize("refusal_takes", [0.02, 1])
def test_the_throttle_keeps_a_tenant_at_least_four_fifths_busy(capacity, refusal_takes):
    """In simulated time, where an upload takes 1."""
    throttle, out, now, done = Throttle(16), [], 0, 0
    while done < 1000:
        while len(out) < throttle.limit:
            taken = sum(each for _, each in out) < capacity
            heapq.heappush(out, (now + (1 if taken else refusal_takes), taken))
        now, taken = heapq.heappop(out)
        done += taken
        (throttle.answered if taken else throttle.strained)()

    assert done / now >= 0.8 * min(capacity, 16)


def test_the_ceiling_holds(office, tenant):
    tenant.latency = 0.03
    office.workday["concurrency"] = 3
    office.drop_slips(40)

    office.run()

    assert 1 < tenant.peak_concurrency <= 3


@pytest.mark.parametrize("style", [401, "fault"])
def test_an_expired_token_is_renewed_once(office, tenant, style):
    tenant.expired_token_style, tenant.latency = style, 0.01
    tenant.mishap = on_puts(None, lambda nth: nth == 30 and tenant.expire_tokens())
    office.drop_slips(80)

    assert office.run().status == 0
    assert tenant.calls["token"] == 2
    office.assert_each_arrived_once()


def test_a_bad_secret_is_tried_once_for_all_feeds(office, tenant):
    office.workday["client_secret"] = "wrong"
    office.config["feeds"]["other"] = office.feed
    office.drop_slips(5)

    result = office.run()

    assert "client_secret" in result.failure
    assert [event["counts"]["pending"] for event in result.records] == [5, 5]
    assert tenant.calls["token"] == 1


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ("permission", "Add Worker Documents"),
        ("version", "workday.version"),
        ("category", "NO_SUCH"),
        ("redirect", "maintenance"),
        ("page", "maintenance"),
        ("busy", "throttling"),
        ("down", "Cannot connect"),
    ],
)
def test_trouble_for_all_stops_early_and_the_next_run_delivers(office, tenant, trouble, said):
    office.workday |= {"timeout": "1s", "attempts": 2}
    office.drop_slips(200)
    settings = {
        "version": "workday.version=v99.0",
        "category": "feeds.pay.deliver.category=NO_SUCH",
    }

    def begin(operation, nth):
        if operation == "wql" and trouble in ("redirect", "page"):
            threading.Timer(0.001, setattr, (tenant, "maintenance", trouble)).start()
        return "busy" if (operation, trouble) == (PUT, "busy") else None

    tenant.mishap = begin
    tenant.forbidden_operations = {PUT} if trouble == "permission" else set()
    if trouble == "down":
        tenant.stop()

    stopped = office.run("--set", settings.get(trouble, "retention=7d"))

    assert said in stopped.failure
    assert (stopped.counts["pending"], stopped.warnings) == (200, [])
    assert tenant.calls[PUT] < 80
    tenant.mishap, tenant.maintenance, tenant.forbidden_operations = None, False, set()
    if trouble == "down":
        tenant.start()
    assert office.run().counts["delivered"] == 200
    office.assert_each_arrived_once()


@pytest.mark.parametrize("forbidden", [range(1), range(59, 60), range(40)])
def test_workers_that_are_out_of_bounds_do_not_block_the_others(office, tenant, forbidden):
    tenant.forbidden_workers = {str(21001 + number) for number in forbidden}
    office.workday["concurrency"] = 2
    office.drop_slips(60)

    first = office.run()

    assert (first.status, first.event["status"]) == (3, "completed_with_errors")
    assert (first.counts["failed"], first.counts["delivered"]) == (
        len(forbidden),
        60 - len(forbidden),
    )
    assert office.run().status == 0


def test_a_forbidden_category_does_not_block_the_others(office, tenant):
    tenant.forbidden_categories = {"OTHER"}
    office.feed["deliver"]["category"] = "{{ type }}"
    for number in range(21001, 21061):
        office.drop(f"A_{number}_OTHER.pdf", slip(number))
    office.drop("B_21099_PAYSLIP.pdf", slip(21099))
    office.drop("C_21098_UNHEARD.pdf", slip(21098))

    office.run()

    assert sorted(set(office.fates().values())) == [
        "delivered",
        "not_authorized",
        "unknown_category",
    ]


def certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stand-in")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    (folder / "cert").write_bytes(
        builder.add_extension(address, False).sign(key, hashes.SHA256()).public_bytes(pem)
    )
    (folder / "key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "cert", folder / "key"


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        port = int(self.rfile.readline().split()[1].rpartition(b":")[2])
        while self.rfile.readline().strip():
            pass
        self.server.tunnels += 1
        with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.request, self.request: far}
            while data := (end := select.select(other, [], [])[0][0]).recv(65536):
                other[end].sendall(data)


def test_a_private_ca_and_a_proxy_come_from_the_standard_variables(tmp_path, monkeypatch):
    cert, key = certificate(tmp_path)
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)
    proxy.tunnels, proxy.daemon_threads = 0, True
    with proxy, Tenant(workers(1), tls=(cert, key)) as tenant:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        office = Office(tmp_path / "office", tenant)
        office.drop_slips(1)
        untrusted = office.run()
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.server_address[1]}")
        trusted = office.run()
        proxy.shutdown()

    assert "SSL_CERT_FILE" in untrusted.failure
    assert (trusted.counts["delivered"], proxy.tunnels > 0) == (1, True)
