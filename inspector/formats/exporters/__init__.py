"""The formats that can be written."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from inspector.formats.exporters import curl, har, markdown, otlp, trace
from inspector.formats.sharing import Shareable


class Exporter(NamedTuple):
    suffix: str
    write: Callable[[Shareable], Iterator[str]]


EXPORTERS = {
    "trace": Exporter(".trace.json", trace.write),
    "markdown": Exporter(".md", markdown.write),
    "har": Exporter(".har", har.write),
    "curl": Exporter(".sh", curl.write),
    "otlp": Exporter(".otlp.json", otlp.write),
}


def format_for(file_name: str) -> str:
    """The format that a file's name suggests."""
    fitting = (name for name, each in EXPORTERS.items() if file_name.lower().endswith(each.suffix))
    return next(fitting, "trace")
