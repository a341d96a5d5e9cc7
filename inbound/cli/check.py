"""The command that tests every link."""

import sys
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from inbound.cli.options import FeedNames, Options, Yes, confirm
from inbound.errors import UsageError
from inbound.text import plural, printable, sentence

if TYPE_CHECKING:
    from inbound.checkup.checklist import Checklist, Finding


def check(
    options: Options,
    feeds: FeedNames = None,
    send_alert: Annotated[
        bool, Option("--send-alert", help="Also send a test alert to each channel.")
    ] = False,
    upload_to: Annotated[
        str | None,
        Option(metavar="WORKER_ID", help="In a sandbox: attach test PDFs to this worker."),
    ] = None,
    category: Annotated[
        str | None, Option(metavar="ID", help="For --upload-to. Default: the feed's first.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Test each link, from the config to the destination, and say what to change.

    It writes nothing, unless --upload-to is given. That asks first, and then shows how the
    tenant behaves where Workday's documents leave it open. Uploads cannot be deleted.

    \b
    inbound check
    inbound check payslips --upload-to 21001
    """
    from inbound import logs
    from inbound.checkup import trial
    from inbound.checkup.checklist import Checklist, failed, not_checked, ok
    from inbound.checkup.everything import Checkup

    if category and upload_to is None:
        raise UsageError("--category is only for --upload-to")
    checklist = Checklist(partial(_show, options))
    try:
        config = options.load()
        names = config.chosen_feeds(feeds)
    except UsageError as error:
        checklist.add("config", failed(str(error)))
        raise Exit(error.exit_status) from None
    logs.configure(verbose=options.verbose, quiet=True)  # some requests are meant to be refused
    checkup = Checkup(config, names, checklist)
    with checkup.site:
        target = None if upload_to is None else trial.chosen(checkup.feeds, category)
        checklist.add("config", ok(f"It is valid, with {plural(len(config.feeds), 'feed')}"))
        checkup.check_all()
        if send_alert:
            checkup.send_alert()
        if target and upload_to is not None:
            if checkup.signed_in and checkup.signed_in.passed:
                upload = trial.Trial(*target, upload_to)
                print(printable(upload.question), file=sys.stderr)
                confirm("Upload?", yes)
                upload.run(checklist)
            else:
                checklist.add("test upload", not_checked('Waits for "Workday sign-in"'))
    if not (options.json or options.quiet):
        print(_summary(checklist))
    raise Exit(checklist.exit_status)


def _show(options: Options, finding: Finding) -> None:
    from inbound.reports import records

    detail = sentence(" ".join(map(printable, finding.detail.splitlines())))
    if options.json:
        record = {key: getattr(finding, key) for key in ("feed", "check", "result", "answer")}
        records.print_lines([record | {"detail": detail}])
    elif not options.quiet or finding.result in ("warning", "failed"):
        name = f"{finding.feed}: {finding.check}" if finding.feed else finding.check
        print(f"{finding.result.replace('_', ' '):<12}{name:<24}  {detail}", flush=True)


def _summary(checklist: Checklist) -> str:
    count = Counter(str(finding.result) for finding in checklist.findings)
    return (
        f"\n{count['ok']} ok, {plural(count['warning'], 'warning')}, {count['failed']} failed, "
        f"{count['not_checked']} not checked."
    )
