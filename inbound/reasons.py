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

    HAS_PARTS = "has_parts", "expanded", (
        "Nothing to do: each of its parts is a document with its own outcome.")

    FILTERED = "filtered", "skipped", (
        "Nothing to do, unless `filter` should have let it through: then `retry` it by number.")
    JUNK = "junk", "skipped", (
        "Nothing to do, unless the feed's `exclude` should not have matched it.")
    SKIPPED_PAGE = "skipped_page", "skipped", (
        "Nothing to do, unless `skip_pages` should not have matched it.")
    MANIFEST = "manifest", "skipped", (
        "Nothing to do: it was read, and is not for a worker.")
    HAS_PHOTO = "has_photo", "skipped", (
        "Nothing to do, unless it should replace theirs: then unset `add_only` and `retry` it.")
    DISMISSED_BEFORE = "dismissed_before", "skipped", (
        "Nothing to do, unless it was dismissed in error: then `retry` it.")

    NAME_MISMATCH = "name_mismatch", "rejected", (
        "Have the file renamed, or `assign` it, or correct `pattern` and `retry` it.")
    INVALID_ID = "invalid_id", "rejected", (
        "Have the file renamed, or `assign` it, or widen `id_format` and `retry` it.")
    AMBIGUOUS_NAME = "ambiguous_name", "rejected", (
        "Narrow `id_format` so that one reading is left and `retry` it, or `assign` it.")
    EMPTY_FILE = "empty_file", "rejected", (
        "Ask the sender to send the file again.")
    WRONG_CONTENT = "wrong_content", "rejected", (
        "Ask the sender for a file that is what its name says.")
    NOT_A_PHOTO = "not_a_photo", "rejected", (
        "Ask the sender for the photo as a JPEG, PNG or GIF file.")
    CUT_SHORT = "cut_short", "rejected", (
        "Wait for the whole file, or ask the sender to send it again.")
    DAMAGED = "damaged", "rejected", (
        "Ask the sender to export the file again.")
    NO_PAGES = "no_pages", "rejected", (
        "Ask the sender to export the file again, with its pages.")
    TOO_LARGE = "too_large", "rejected", (
        "Ask the sender for a smaller file, or raise `max_size` if the destination allows it.")
    ZIP_LIMIT = "zip_limit", "rejected", (
        "Ask the sender for smaller or flatter archives, or raise the limit and `retry` it.")
    NEEDS_PASSWORD = "needs_password", "rejected", (
        "Set `content.password` to the sender's password, and `retry` it.")
    PGP_NO_KEY = "pgp_no_key", "rejected", (
        "Add its key to `pgp.keys` and `retry` it, or give the sender your public key.")
    PGP_NO_INTEGRITY = "pgp_no_integrity", "rejected", (
        "Ask the sender to add integrity protection, or set `pgp.require_mdc = false`.")
    PGP_SIGNATURE = "pgp_signature", "rejected", (
        "Ask the sender whether it is theirs, and check `pgp.signer`.")
    BAD_MANIFEST = "bad_manifest", "rejected", (
        "Have the manifest sent again, once it or the feed's `manifest` is corrected.")
    NOT_IN_MANIFEST = "not_in_manifest", "rejected", (
        "Have it sent again with a manifest that lists it, or `assign` it.")
    NO_MAP_ENTRY = "no_map_entry", "rejected", (
        "Add the value or a `default` to the map, and `retry` it.")
    TEMPLATE_FAILED = "template_failed", "rejected", (
        "Correct the template and `retry` it, or have the file renamed.")

    NO_SUCH_WORKER = "no_such_worker", "unmatched", (
        "`retry` it once the lookup can see this worker, or `assign` it to the right one.")
    NO_SUCH_ROW = "no_such_row", "unmatched", (
        "Add the row that the further join needs, and `retry` it.")
    REQUIRED_MATCH = "required_match", "unmatched", (
        "`assign`, `dismiss` or `retry` it: the feed sends nothing until then.")

    SEVERAL_ROWS = "several_rows", "held", (
        "Remove the extra rows, or set the further join's `multiple`, and `retry` it.")
    SEVERAL_FORBIDDEN = "several_forbidden", "held", (
        "`assign`, `dismiss` or `retry` it: the feed sends nothing until then.")
    SEVERAL_WORKERS = "several_workers", "held", (
        "`assign` it, with --wid for the worker who is meant.")
    NAMES_ANOTHER = "names_another", "held", (
        "Look at the file, and `assign` it to the worker whom it is about.")
    NAMES_SEVERAL = "names_several", "held", (
        "Ask the sender for a file with one person's pages, and `dismiss` this one.")
    NOT_CONFIRMED = "not_confirmed", "held", (
        "Look at the file, and `assign` it to the worker whom it is about.")
    UNCLEAR_PAGE = "unclear_page", "held", (
        "Set `continuation_pages`, `pages_per_worker` or `skip_pages` and `retry`, or `assign` it.")
    SENT_TO_ANOTHER = "sent_to_another", "held", (
        "Set `shared_content` if one file is for many people and `retry` it, or `assign` it.")
    LIKELY_REEXPORT = "likely_reexport", "held", (
        "`dismiss` it, or `assign` it if the worker should have both.")
    FOREIGN_BATCH = "foreign_batch", "held", (
        "Ask the sender whose batch this is, then `dismiss` it or `retry` it by number.")
    PARSER_LIMIT = "parser_limit", "held", (
        "Look at the file, and if it is sound raise `content.timeout` or `content.max_memory`.")
    UPLOAD_UNKNOWN = "upload_unknown", "held", (
        "Look at the destination: `dismiss` it if it is there, `retry --resend` if not.")

    REPLACED = "replaced", "held", (
        "`dismiss` it if the newer file corrects it, or `retry` it by number to send both.")
    SHORT_DOWNLOAD = "short_download", "held", (
        "Ask the sender to send it again, or `retry` it by number if it is whole.")
    COPY_DIFFERS = "copy_differs", "held", (
        "Look at the document at the destination, correct it by hand, and `dismiss` this one.")

    REFUSED = "refused", "failed", (
        "Correct what the destination objects to, and `retry` it.")
    UNKNOWN_CATEGORY = "unknown_category", "failed", (
        "Correct `deliver.category` or `category_type`, or activate it, and `retry`.")
    NOT_AUTHORIZED = "not_authorized", "failed", (
        "Give the integration user access to this worker and category, and `retry` it.")
    GONE = "gone", "failed", (
        "`retry` it to send it again, or `dismiss` it if it was removed on purpose.")

    NO_ANSWER = "no_answer", "pending", (
        "The next run finds out whether it arrived, and sends it only if it did not.")
    IN_FLIGHT = "in_flight", "pending", (
        "Nothing to do: another run is sending the same file, and the next run settles this one.")
    NOT_REACHED = "not_reached", "pending", (
        "Fix what stopped the run, if anything, and the next run resumes it.")

    BY_PERSON = "by_person", "dismissed", (
        "Nothing to do, unless it was dismissed in error: then `retry` it by number.")
    SUPERSEDED = "superseded", "dismissed", (
        "Nothing to do: its corrected or whole file has arrived.")
    # fmt: on
