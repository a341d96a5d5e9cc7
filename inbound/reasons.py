"""Outcomes, and the stable reason codes that explain them."""

from enum import StrEnum
from typing import Self


class Outcome(StrEnum):
    DELIVERED = "delivered"
    DUPLICATE = "duplicate"
    EXPANDED = "expanded"
    SKIPPED = "skipped"
    REJECTED = "rejected"
    UNMATCHED = "unmatched"
    HELD = "held"
    FAILED = "failed"
    PENDING = "pending"
    DISMISSED = "dismissed"


NEEDS_ATTENTION = (Outcome.REJECTED, Outcome.UNMATCHED, Outcome.HELD, Outcome.FAILED)
UNSETTLED = (*NEEDS_ATTENTION, Outcome.PENDING)


class Reason(StrEnum):
    """A code, the outcome that it explains, and what to do next."""

    outcome: Outcome
    next_step: str

    def __new__(cls, code: str, outcome: str = "", next_step: str = "") -> Self:
        reason = str.__new__(cls, code)
        reason._value_ = code
        reason.outcome = Outcome(outcome)
        reason.next_step = next_step
        return reason

    # fmt: off
    ALREADY_DELIVERED = "already_delivered", "duplicate", (
        "Nothing to do: the worker already has this file.")

    NAME_MISMATCH = "name_mismatch", "rejected", (
        "Ask the sender to rename the file, or correct the feed's `pattern`.")
    INVALID_ID = "invalid_id", "rejected", (
        "Ask the sender to correct the ID, or widen the feed's `id_format`.")
    AMBIGUOUS_NAME = "ambiguous_name", "rejected", (
        "Narrow the feed's `id_format` so that only one reading is left.")
    EMPTY_FILE = "empty_file", "rejected", (
        "Ask the sender to send the file again.")
    WRONG_CONTENT = "wrong_content", "rejected", (
        "Ask the sender for a file that is what its name says.")
    CUT_SHORT = "cut_short", "rejected", (
        "Wait for the whole file, or ask the sender to send it again.")
    DAMAGED = "damaged", "rejected", (
        "Ask the sender to export the file again.")
    NO_PAGES = "no_pages", "rejected", (
        "Ask the sender to export the file again, with its pages.")
    TOO_LARGE = "too_large", "rejected", (
        "Ask the sender for a smaller file, or raise `max_size` if the destination allows it.")
    TEMPLATE_FAILED = "template_failed", "rejected", (
        "Correct the template in the config, or ask the sender to rename the file.")

    NO_SUCH_WORKER = "no_such_worker", "unmatched", (
        "Check the ID with the sender, and that the lookup can see this worker.")

    SEVERAL_WORKERS = "several_workers", "held", (
        "Decide which worker is meant.")
    PARSER_LIMIT = "parser_limit", "held", (
        "Look at the file, and if it is sound raise `content.timeout` or `content.max_memory`.")
    UPLOAD_UNKNOWN = "upload_unknown", "held", (
        "Look at the worker's documents to see whether the file is there.")

    REFUSED = "refused", "failed", (
        "Correct what the destination objects to.")
    UNKNOWN_CATEGORY = "unknown_category", "failed", (
        "Correct `deliver.category` or `deliver.category_type`, or activate the category.")
    NOT_AUTHORIZED = "not_authorized", "failed", (
        "Give the integration user access to this worker and this category.")

    NO_ANSWER = "no_answer", "pending", (
        "The next run finds out whether it arrived, and sends it only if it did not.")
    IN_FLIGHT = "in_flight", "pending", (
        "Nothing to do: another run is sending the same file, and the next run settles this one.")
    NOT_REACHED = "not_reached", "pending", (
        "Fix what stopped the run, if anything, and the next run resumes it.")
    # fmt: on
