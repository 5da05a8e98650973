"""Results as a DataFrame. pandas is no dependency, and is imported only here."""

from __future__ import annotations

from dataclasses import asdict
from importlib import import_module
from typing import Any

from biofuse.samples.attempts import one_or_several


def to_dataframe(results: object) -> Any:
    """A row for each answer, record, pair or other result. It needs pandas.

    The columns are the keys of the JSON, and a nested one is written as `seconds.search`.
    """
    rows = [
        one if isinstance(one, dict) else one.as_dict() if hasattr(one, "as_dict") else asdict(one)
        for one in one_or_several(results)
    ]
    return import_module("pandas").json_normalize(rows)
