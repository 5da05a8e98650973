from __future__ import annotations

from pathlib import Path

import click

from biofuse.cli import options
from biofuse.cli.keys import open_gallery
from biofuse.cli.output import complain, say, say_json, say_table
from biofuse.records.tokens import ROLES, Token


@click.command("tokens")
@options.gallery
@options.action("add", "list", "revoke")
@click.argument("name", required=False)
@click.option(
    "--role",
    type=click.Choice(ROLES, case_sensitive=False),
    default="search",
    show_default=True,
    help="What a new token may do.",
)
@click.option("--create", is_flag=True, help="Start an empty gallery if there is none.")
@click.option("--force", is_flag=True, help="Revoke even the last admin's token.")
@options.as_list("id", "name", "role")
def command(
    gallery: Path,
    action: str,
    name: str | None,
    role: str,
    create: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Make, list or revoke the tokens that `biofuse serve` accepts.

    `add NAME` prints a token for whoever NAME describes, once. `revoke NAME` also takes an id, and
    works at once.
    """
    if (name is None) != (action == "list"):
        raise click.UsageError("add and revoke take a NAME, and list takes none.")
    with open_gallery(gallery, create=create) as opened:
        if name is None:
            _list(opened.tokens.list(), as_json)
        elif action == "revoke":
            _list((opened.tokens.revoke(name, force=force),), as_json)
        else:
            token, secret = opened.tokens.add(name, role)
            if as_json:
                say_json({**token.as_dict(), "token": secret})
            else:
                complain(f"Token {token.id} has the role {token.role}. It is not shown again:")
                say(secret)


def _list(tokens: tuple[Token, ...], as_json: bool) -> None:
    if as_json:
        for token in tokens:
            say_json(token.as_dict())
    elif tokens:
        rows = [[str(t.id), t.name, t.role, t.created, t.revoked or "-"] for t in tokens]
        say_table([["id", "name", "role", "created", "revoked"], *rows])
    else:
        say("No token has been made.")
