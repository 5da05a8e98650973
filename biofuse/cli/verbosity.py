"""The -v option, which shows the library's log on standard error."""

from __future__ import annotations

import logging

import click

from biofuse.cli.output import complain

_LOG = logging.getLogger("biofuse")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(f"[{record.name}] {record.getMessage()}")


def _show_log(context: click.Context, _: click.Parameter, count: int) -> None:
    if not count:
        return
    root = context.find_root()
    if not any(isinstance(handler, _Handler) for handler in _LOG.handlers):
        handler, level = _Handler(), _LOG.level
        _LOG.addHandler(handler)
        root.call_on_close(lambda: _LOG.removeHandler(handler))
        root.call_on_close(lambda: _LOG.setLevel(level))
    _LOG.setLevel(logging.INFO if count == 1 else logging.DEBUG)


def add_verbose_option(command: click.Command, *, hidden: bool = False) -> None:
    """To a group and all below it, so that it may be typed anywhere. Only the top lists it."""
    click.option(
        "-v",
        "--verbose",
        count=True,
        expose_value=False,
        hidden=hidden,
        callback=_show_log,
        help="Say what was decided and why; twice for more. Every command takes it.",
    )(command)
    for child in getattr(command, "commands", {}).values():
        add_verbose_option(child, hidden=True)
