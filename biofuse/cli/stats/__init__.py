"""`biofuse stats`. Its commands import the statistics when they run, since scipy loads slowly."""

import click

from biofuse.cli.stats import compare, plan, rates


@click.group("stats")
def command() -> None:
    """Error rates from score files, with intervals that allow for shared people."""


for _module in (rates, compare, plan):
    command.add_command(_module.command)
