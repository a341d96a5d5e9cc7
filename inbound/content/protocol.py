"""What passes between the inspector and a worker process: one JSON object a line.

The inspector sends the setup, and the worker answers `ready` or `trouble`. Then each job gets one
answer, in order: `findings`, `trouble` (a fault of ours) or `out_of_memory`, after any number of
`progress`. JSON rather than pickle, because a worker parses strangers' files and its answers must
not be able to run code. Small derived bytes are in the answer, and large ones come with it as a
descriptor.

A new field of `Job` or `Findings` that holds a plain JSON value needs no change here. Options and
secrets for a check belong in the setup, never in arguments or the environment.
"""

import json
from base64 import b64decode, b64encode
from collections import deque
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from inbound.content import Findings, Job, Part, Rules
from inbound.content.derived import Derived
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


def pack_rules(rules: Rules) -> Message:
    """A worker has another working folder, so paths are made absolute."""
    keys, signers = (
        tuple(str(Path(path).absolute()) for path in paths)
        for paths in (rules.pgp_keys, rules.pgp_signers)
    )
    return _fields(replace(rules, pgp_keys=keys, pgp_signers=signers))


def unpack_rules(message: Message) -> Rules:
    plain: Message = {k: tuple(v) if isinstance(v, list) else v for k, v in message.items()}
    return Rules(**plain)


def pack_findings(findings: Findings) -> tuple[Message, list[int]]:
    """The answer, and the descriptors that go with it."""
    fate, content = findings.fate, findings.content
    held = content.held if isinstance(content, Derived) else None
    message = _fields(findings) | {
        "fate": fate and [fate.reason, fate.detail],
        "content": b64encode(held).decode() if isinstance(held, bytes) else held is not None,
        "parts": [_fields(part) for part in findings.parts],
    }
    return message, [held] if isinstance(held, int) else []


def unpack_findings(message: Message, files: deque[Derived]) -> Findings:
    fate, content = message["fate"], message["content"]
    if isinstance(content, str):
        content = Derived(b64decode(content))
    else:
        content = files.popleft() if content else None
    message |= {
        "fate": fate and Fate(Reason(fate[0]), fate[1]),
        "content": content,
        "parts": tuple(Part(**part | {"pages": tuple(part["pages"])}) for part in message["parts"]),
        "sightings": tuple(map(tuple, message["sightings"])),
    }
    return Findings(**message)


def _fields(value: Job | Findings | Part | Rules) -> Message:
    return {field.name: getattr(value, field.name) for field in fields(value)}
