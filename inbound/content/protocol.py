"""What passes between the inspector and a worker process: one JSON object a line.

The inspector sends the setup, and the worker answers `ready` or `trouble`. Then each job gets one
answer, in order: `findings`, `trouble` (a fault of ours) or `out_of_memory`. JSON rather than
pickle, because a worker parses strangers' files and its answers must not be able to run code.

A new field of `Job` or `Findings` that holds a plain JSON value needs no change here. Options and
secrets for a check belong in the setup, never in arguments or the environment.
"""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from inbound.content import Findings, Job
from inbound.model import Fate
from inbound.reasons import Reason

type Message = dict[str, Any]


def encode(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


def decode(line: bytes) -> Message:
    return dict(json.loads(line))


def pack_job(job: Job) -> Message:
    return _fields(job) | {"blob": str(job.blob.absolute())}


def unpack_job(message: Message) -> Job:
    return Job(blob=Path(message.pop("blob")), **message)


def pack_findings(findings: Findings) -> Message:
    fate = findings.fate
    return _fields(findings) | {"fate": fate and [fate.reason, fate.detail]}


def unpack_findings(message: Message) -> Findings:
    fate = message.pop("fate")
    return Findings(fate=fate and Fate(Reason(fate[0]), fate[1]), **message)


def _fields(value: Job | Findings) -> Message:
    return {field.name: getattr(value, field.name) for field in fields(value)}
