"""Which checks there are, in order, and what each one waits for."""

import secrets
import tempfile
from pathlib import Path

from inbound.checkup import categories, lookups, machine, tenant
from inbound.checkup.checklist import Checklist, Finding, failed, not_checked, ok
from inbound.checkup.source import Sources
from inbound.content.pgp import check_keys
from inbound.delivery.address import destination_identity
from inbound.errors import InboundError
from inbound.settings.config import Config
from inbound.wiring import Feed, Site


def open_site(config: Config) -> tuple[Site, InboundError | None]:
    """If the ledger will not open, an empty one stands in, so that other checks can go on."""
    try:
        return Site(config, writes=False), None
    except InboundError as error:
        nowhere = Path(tempfile.gettempdir(), secrets.token_hex(16))
        return Site(
            config.model_copy(update={"state_dir": nowhere, "database_url": None}), writes=False
        ), error


class Checkup:
    def __init__(self, config: Config, names: list[str], checklist: Checklist) -> None:
        self.site, self._ledger_trouble = open_site(config)
        self.feeds = [Feed(self.site, name) for name in names]
        self.signed_in: Finding | None = None
        self._config = config
        self._list = checklist
        self._sources = Sources(checklist)

    def check_all(self) -> None:
        check = self._list.check
        state_dir = self._config.state_dir
        name = "state folder and database" if self._config.database_url else "state folder"
        state = check(name, machine.state_folder, state_dir, self._ledger_trouble)
        if self._config.database_url:
            check("shared store", machine.shared_store, self.site, needs=state)
        check("disk space", machine.disk_space, state_dir)
        if any(feed.settings.needs_workday for feed in self.feeds):
            self.signed_in = check("Workday sign-in", tenant.sign_in, self.site)
        for feed in self.feeds:
            self._list.feed = feed.name
            check("ledger", _ledger, feed, needs=state)
            self._check_feed(feed)
        self._list.feed = None

    def send_alert(self) -> None:
        from inbound.service.alerts import send_test

        problems = send_test(self.site)
        if not problems:
            self._list.add("alert", failed("No channel is set. Name one under [alerts]"), 2)
        for channel, problem in problems.items():
            advice = f"The test alert was not sent by {channel}: {problem}. Check [alerts]"
            self._list.add(f"alert by {channel}", failed(advice) if problem else ok("Sent"))

    def _check_feed(self, feed: Feed) -> None:
        check, settings, signed_in = self._list.check, feed.settings, self.signed_in
        self._sources.check(feed)
        if settings.pgp.keys or settings.pgp.signer:
            check("PGP keys", _pgp_keys, feed)
        for name, join in [(None, settings.lookup), *settings.joins.items()]:
            needs = None if join.kind == "roster" else signed_in
            check(f"join {name}" if name else "lookup", lookups.answers, feed, name, needs=needs)
        for key, deliver in (("deliver", settings.deliver), ("fallback", settings.fallback)):
            name = "destination" if key == "deliver" else key
            if deliver is None:
                continue
            if deliver.kind == "folder":
                check(name, machine.folder, deliver.path, f"{key}.path")
            elif deliver.kind == "command":
                check(name, machine.program, deliver.command[0], deliver.folder, f"{key}.command")
            elif deliver.kind == "photo":
                check("reading back", tenant.photos_read_back, feed, needs=signed_in)
                self._list.add("uploading", not_checked("Only a run can show it for photos"))
            else:
                check("reading back", tenant.documents_read_back, feed, needs=signed_in)
                check("categories", categories.exist, feed, deliver, needs=signed_in)
                self._list.add("uploading", not_checked(_UPLOADING))


_UPLOADING = "Only an upload can show it. In a sandbox, use --upload-to WORKER_ID"


def _ledger(feed: Feed) -> Finding:
    destination_identity(feed, remember=False)
    return ok(f"It remembers no deliveries to another place than {feed.address}")


def _pgp_keys(feed: Feed) -> Finding:
    keys = check_keys(feed.settings.rules())
    return ok(f"Unlocked {'; '.join(keys)}" if keys else "Read the keys in `pgp.signer`")
