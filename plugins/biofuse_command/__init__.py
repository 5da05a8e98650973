"""Command-line programs as a matcher."""

import biofuse
from biofuse_command.matcher import Command


@biofuse.hookimpl
def biofuse_matchers() -> list[type[biofuse.Matcher]]:
    return [Command]
