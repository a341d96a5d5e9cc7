"""The one place where settings become sources, lookups and destinations.

Each is imported and built on first use, so that a run with nothing new starts quickly.
"""

import itertools
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import structlog

from inbound.content.inspector import Inspector
from inbound.destinations import Destination
from inbound.errors import FeedBusy, Stopped, UsageError
from inbound.ledger import marks, queries
from inbound.ledger.locks import Held, run_lock, watch_lock
from inbound.ledger.opening import open_ledger
from inbound.ledger.store import Store
from inbound.lookups import Lookup, Wanted
from inbound.secrecy import Secrecy
from inbound.settings.config import Config
from inbound.settings.deliver import DeliverSettings
from inbound.settings.lookup import LookupSettings
from inbound.settings.source import SourceSettings
from inbound.sources import Source
from inbound.templates import Map

if TYPE_CHECKING:
    from inbound.workday.tenant import Session, Tenant


class Site:
    """What the feeds of one config share. Without `writes` it creates no state."""

    def __init__(self, config: Config, *, writes: bool = True, before: Site | None = None) -> None:
        self.config = config
        self.writes = writes
        self.ledger = open_ledger(config, create=writes)
        self.store = Store(config.state_dir, self.ledger.locks)
        # Decrypted and unpacked bytes lie here, in files that have no name.
        self.scratch = config.state_dir if writes else None
        self._tenant: Tenant | None = None
        self._lock = threading.Lock()
        if before and before._tenant and before.config.workday == config.workday:
            self._tenant = before._tenant  # so that its ceiling holds across a reload
            self._tenant.sign_in.forget_refusal()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._tenant:
            self._tenant.close()
        self.ledger.close()

    def tenant(self) -> Tenant:
        from inbound.workday.tenant import Tenant

        if not self.config.workday:
            raise UsageError("The config needs a [workday] table with url and tenant.")
        with self._lock:
            self._tenant = self._tenant or Tenant(self.config.workday)
            self._tenant.other_hosts = self.ledger.other_hosts
        return self._tenant

    def session(self, stop: threading.Event) -> Session:
        from inbound.workday.tenant import Session

        return Session(self.tenant(), stop)

    def require_feed(self, name: str | None) -> None:
        """A feed that has left the config can still be asked about."""
        if name and not queries.events(self.ledger, name, 1):
            self.config.chosen_feeds([name])

    @contextmanager
    def turn(self, feed: str, *, wait: bool, stop: threading.Event | None = None) -> Iterator[Held]:
        """One run of a feed at a time."""
        for tries in itertools.count(1):
            with self.ledger.locks.hold(run_lock(feed), wait=False) as held:
                if held:
                    self.require_shared_store()
                    self.store.prepare(feed)
                    yield held
                    return
            if tries == 3:  # by now it is a run that holds the lock, and not `is_running`
                if not wait:
                    raise FeedBusy(f"Another run of {feed} is under way, so this one ends.")
                structlog.get_logger().warning("Waiting for another run to end.", feed=feed)
            if stop and stop.is_set():
                raise Stopped
            time.sleep(0.05)

    def require_shared_store(self) -> None:
        if self.ledger.is_shared:
            marks.prove(self.ledger, self.config.state_dir)

    def watching(self, feed: str) -> AbstractContextManager[Held | None]:
        """Held by a daemon, so that `status` can tell."""
        return self.ledger.locks.hold(watch_lock(feed), shared=True)

    def is_watched(self, feed: str) -> bool:
        return self.ledger.locks.is_held(watch_lock(feed))

    def is_running(self, event: int, besides: str) -> bool:
        """Whether a live process is at work on this event of another feed."""
        summary = queries.event(self.ledger, event)
        if summary.finished or summary.feed == besides:
            return False
        with self.ledger.locks.hold(run_lock(summary.feed), wait=False, shared=True) as is_free:
            return not is_free


class Route:
    """A destination, with its settings and its address as the ledger remembers it."""

    def __init__(self, feed: Feed, settings: DeliverSettings) -> None:
        self.settings = settings
        self._feed = feed

    @cached_property
    def address(self) -> str:
        settings, config = self.settings, self._feed.site.config
        if settings.kind == "command":  # one program serves many purposes, so it is the feed's
            return f"command of {self._feed.name}"
        if settings.kind == "folder":
            # Relative where it can be, so that the state and the folder can move together.
            root, home = Path(os.path.normpath(settings.path)), config.state_dir.parent
            return f"folder:{root.relative_to(home) if root.is_relative_to(home) else root}"
        assert config.workday
        tenant = config.workday.address
        return f"{tenant} (photos)" if settings.kind == "photo" else tenant

    @cached_property
    def destination(self) -> Destination:
        settings, site = self.settings, self._feed.site
        if settings.kind == "folder":
            from inbound.destinations.folder import Folder

            return Folder(settings)
        if settings.kind == "command":
            from inbound.destinations.command import CommandDestination

            return CommandDestination(settings, site.scratch)
        if settings.kind == "photo":
            from inbound.destinations.photo import Photos

            return Photos(settings, site.session(self._feed.stop))
        from inbound.destinations.worker_document import WorkerDocuments

        return WorkerDocuments(settings, site.session(self._feed.stop))


class Feed:
    """One feed's parts. Setting `stop` ends its run early and cleanly."""

    def __init__(self, site: Site, name: str, stop: threading.Event | None = None) -> None:
        self.site = site
        self.ledger = site.ledger
        self.name = site.config.chosen_feeds([name])[0]
        self.stop = stop or threading.Event()
        self.settings = settings = site.config.feeds[name]
        self.stays_warm = False  # whether its content workers outlive an event
        self.route = Route(self, settings.deliver)
        self.fallback = Route(self, settings.fallback) if settings.fallback else None
        self.values: dict[str, Any] = {
            "params": site.config.params | settings.params,
            "maps": {name: Map(name, entries) for name, entries in site.config.maps.items()},
        }

    def require_secrets(self) -> None:
        if self.settings.needs_workday and self.site.config.workday:
            self.site.config.workday.require_secrets()
            if any(join.kind == "wql" for join in self.settings.all_joins()):
                self.site.config.workday.require_api_client()

    def warm_up(self) -> None:
        """Load Workday's client in the time that an SFTP server takes to answer."""
        if self.settings.needs_workday and self.settings.source.kind == "sftp":
            threading.Thread(target=_load_workday, name="warm-up").start()

    @property
    def attempts(self) -> int:
        workday = self.site.config.workday
        return workday.attempts if workday else 3

    @property
    def address(self) -> str:
        return self.route.address

    @property
    def destination(self) -> Destination:
        return self.route.destination

    @cached_property
    def secrecy(self) -> Secrecy | None:
        if not self.settings.secret_fields():
            return None
        return Secrecy.kept_in(self.site.store.folder / "sensitive.key", create=self.site.writes)

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(self.settings.rules(), self.site.scratch)

    @cached_property
    def lookup(self) -> Lookup:
        settings = self.settings.lookup
        also = (settings.id_field, self.settings.content.id_field)
        return self._lookup(settings, also, (settings.wid_field, settings.name_field))

    def further_lookup(self, name: str) -> Lookup:
        return self._lookup(self.settings.joins[name], (), ())

    def _lookup(
        self, settings: LookupSettings, also: Sequence[str | None], optional: Sequence[str]
    ) -> Lookup:
        required = filter(None, (*also, *settings.keys, settings.order_by, *settings.fields))
        wanted = Wanted(list(dict.fromkeys(required)), list(filter(None, optional)), **self.values)
        if settings.kind == "roster":
            from inbound.lookups.roster import RosterLookup

            return RosterLookup(settings, wanted)
        session = self.site.session(self.stop)
        if settings.kind == "raas":
            from inbound.lookups.raas import RaasLookup

            return RaasLookup(settings, wanted, session)
        if settings.kind == "get_workers":
            from inbound.lookups.get_workers import GetWorkersLookup

            return GetWorkersLookup(settings, wanted, session)
        from inbound.lookups.wql import WqlLookup

        return WqlLookup(settings, wanted, session)

    def turn(self, *, wait: bool) -> AbstractContextManager[Held]:
        return self.site.turn(self.name, wait=wait, stop=self.stop)


def _load_workday() -> None:
    for module in ("httpcore2", "inbound.destinations.worker_document", "inbound.lookups.wql"):
        import_module(module)


def open_source(settings: SourceSettings) -> Source:
    if settings.kind == "local":
        from inbound.sources.local import LocalSource

        return LocalSource(settings)
    from inbound.sources.sftp import SftpSource

    return SftpSource(settings)
