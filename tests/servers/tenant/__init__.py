"""A stand-in Workday tenant on loopback, strict about Workday's public contract.

It shares no code with the client that it tests. It has not been compared with a live tenant.
"""

from .records import Document, Photo, Worker
from .tenant import Tenant

__all__ = ["Document", "Photo", "Tenant", "Worker"]
