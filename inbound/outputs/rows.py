"""An event's documents, as an output's templates see them."""

import re
from collections.abc import Callable, Iterator, Mapping
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from jinja2 import ChainableUndefined, Undefined
from sqlalchemy import func, select

from inbound.counts import OUTCOMES
from inbound.ledger.event import Event
from inbound.ledger.tables import documents, event_documents
from inbound.reasons import Outcome, Reason
from inbound.settings.outputs import OutputSettings
from inbound.templates import Expression, Template, TemplateError
from inbound.values import recorded_values

type Values = Mapping[str, Any]

_BATCH = 1000
_BLANK = ChainableUndefined()
_NUMBER = re.compile(r"[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]{1,2})?")
_EXACT = Context(prec=MAX_PREC)


def final_counts(event: Event) -> dict[str, int]:
    """The counts as they will be once the event has closed."""
    outcome = event_documents.c.outcome
    query = select(outcome, func.count()).where(event_documents.c.event_id == event.id)
    counts = event.counts | dict.fromkeys(OUTCOMES, 0)
    with event.ledger.read() as db:
        for name, count in db.execute(query.group_by(outcome)):
            counts[name or Outcome.PENDING] += count
    return counts


def lenient(formula: Template | Expression, otherwise: Any = "") -> Callable[[Values], Any]:
    """What a document never got, such as a worker, is blank. Any other failure is raised."""
    names = formula.names()
    fill = formula.render if isinstance(formula, Template) else formula.value

    def value(values: Values) -> Any:
        blanks = {name: _BLANK for name in names if isinstance(values.get(name, _BLANK), Undefined)}
        try:
            return fill({**values, **blanks})
        except TemplateError as error:
            if blanks or values["outcome"] != Outcome.DELIVERED:
                return otherwise
            raise TemplateError(f"for document {values['document']['id']}, {error}") from None

    return value


class Rows:
    """Those that `when` chooses. Each pass reads the ledger again, so memory stays flat."""

    def __init__(self, event: Event, settings: OutputSettings, shared: Values) -> None:
        self._event, self._shared = event, shared
        self._when = lenient(Expression(settings.when)) if settings.when else None
        self._terms = {name: lenient(Expression(text)) for name, text in settings.sums.items()}

    def __iter__(self) -> Iterator[Values]:
        return filter(self._when, self._all())

    def totals(self) -> tuple[int, dict[str, Decimal]]:
        count, sums = 0, dict.fromkeys(self._terms, Decimal(0))
        for values in self:
            count += 1
            for name, term in self._terms.items():
                value = term(values)
                text = "" if value is None else str(value).strip()
                if _NUMBER.fullmatch(text):
                    sums[name] = _EXACT.add(sums[name], Decimal(text))
                elif text:
                    raise TemplateError(
                        f"for document {values['document']['id']}, `sums.{name}` is not "
                        "a number such as 1234.50"
                    )
        return count, sums

    def _all(self) -> Iterator[Values]:
        in_event = event_documents.c
        then = (in_event[name].label(f"event_{name}") for name in ("outcome", "reason", "detail"))
        query = (
            select(documents, *then)
            .join_from(event_documents, documents)
            .where(in_event.event_id == self._event.id)
            .order_by(in_event.document_id)
            .limit(_BATCH)
        )
        after = 0
        while True:
            with self._event.ledger.read() as db:
                rows = db.execute(query.where(in_event.document_id > after)).all()
            if not rows:
                return
            after = rows[-1].id
            for row in rows:
                reason = row.event_reason if row.event_outcome else Reason.NOT_REACHED.value
                yield {
                    "category": row.category or "",
                    **recorded_values(row),
                    **self._shared,
                    "outcome": row.event_outcome or Outcome.PENDING.value,
                    "reason": reason or "",
                    "detail": row.event_detail or "",
                    "next_step": Reason(reason).next_step if reason else "",
                }
