"""Reads bytes as the commands do."""

import io
from unittest.mock import patch

from inspector.importers.source import Source
from inspector.model.errors import InspectorError


def read(data):
    """The exchanges and the problems. A refusal is the only problem."""
    data = data.encode() if isinstance(data, str) else data
    with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(data))):
        try:
            source = Source("-")
            return [*filter(None, source.read())], source.problems
        except InspectorError as refusal:
            return [], [str(refusal).removeprefix("standard input: ")]


def cuts_that_pass(data):
    """The lengths at which a cut file draws no complaint."""
    return [length for length in range(len(data.rstrip())) if not read(data[:length])[1]]
