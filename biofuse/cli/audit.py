from __future__ import annotations

from itertools import islice
from pathlib import Path

import click

from biofuse.cli import options
from biofuse.cli.keys import open_gallery
from biofuse.cli.output import INCOMPLETE, complain, say, say_json
from biofuse.records.audit import AuditCheck, AuditEntry
from biofuse.text import plural


@click.command("audit")
@options.gallery
@click.option("--verify", is_flag=True, help="Check the hash chain; exit with 1 if it is broken.")
@click.option("--head", metavar="HASH", help="Verify, and demand this hash from an earlier check.")
@click.option(
    "--person", metavar="PERSON", help="Only entries about this name, uid, or id such as '#12'."
)
@click.option("--actor", metavar="NAME", help="Only this user's, or this token's.")
@click.option("--action", metavar="NAME", help="Only such as enroll, identify, remove or sync.")
@click.option("--since", metavar="DATE", help="From this date or time, in UTC.")
@click.option("--until", metavar="DATE", help="Up to this time, or the end of this date.")
@click.option(
    "--after", type=click.IntRange(0), default=0, metavar="N", help="Start after entry N."
)
@click.option("--limit", type=click.IntRange(1, 2**31), metavar="N", help="Show this many.")
@options.as_list("number", "time", "actor", "action")
def command(
    gallery: Path,
    verify: bool,
    head: str | None,
    after: int,
    limit: int | None,
    as_json: bool,
    **filters: str | None,
) -> None:
    """Show who did what and when, oldest first. Those who were erased appear only as ids."""
    with open_gallery(gallery) as opened:
        if verify or head:
            _conclude(opened.audit.verify(head), as_json)
            return
        entry = None
        for entry in islice(opened.audit.entries(after=after, **filters), limit):
            if as_json:
                say_json(entry.as_dict())
            else:
                say(_line(entry))
    if entry is None and (filters["action"] or filters["actor"]):
        complain("No entry matches. Actions and actors are spelled as `biofuse audit` lists them.")


def _line(entry: AuditEntry) -> str:
    both = (entry.person, entry.person_name), (entry.other, entry.other_name)
    about = ", ".join(f"#{id_} {name or ''}".strip() for id_, name in both if id_)
    actor = f"{entry.actor} ({entry.actor_name})" if entry.actor_name else str(entry.actor)
    done = f"{actor:<14}  {entry.action!s:<14}  {about:<10}  {entry.result}"
    return f"{entry.number:>6}  {entry.time}  {done}"


def _conclude(check: AuditCheck, as_json: bool) -> None:
    if as_json:
        say_json(check.as_dict())
    elif check.intact:
        say(f"The audit trail is intact: {plural(check.entries, 'entry', 'entries')}.")
        if check.head:
            say(f"To notice a rewritten trail later, keep this elsewhere: --head {check.head}")
    else:
        say(f"The audit trail has been tampered with or damaged: {check.problem}.", fg="red")
    if not check.intact:
        raise click.exceptions.Exit(INCOMPLETE)
