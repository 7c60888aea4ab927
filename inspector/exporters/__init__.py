"""The formats that can be written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from inspector.exporters import curl, har, markdown, otlp, trace
from inspector.exporters.sharing import Options, Shareable, prepare
from inspector.model.exchange import Exchange
from inspector.providers.limits import Profile


class Exporter(NamedTuple):
    suffix: str
    write: Callable[[Shareable], Iterator[str]]
    sends: bool = False
    """It holds a command that sends a request again."""

    def prepare(
        self, recorded: Sequence[Exchange], options: Options, profile: Profile | None = None
    ) -> Shareable:
        return prepare(recorded, replace(options, standalone=self.sends), profile)


EXPORTERS = {
    "trace": Exporter(".trace.json", trace.write),
    "markdown": Exporter(".md", markdown.write, sends=True),
    "har": Exporter(".har", har.write),
    "curl": Exporter(".sh", curl.write, sends=True),
    "otlp": Exporter(".otlp.json", otlp.write),
}


def format_for(file_name: str) -> str:
    """The format that a file's name suggests."""
    fitting = (name for name, each in EXPORTERS.items() if file_name.lower().endswith(each.suffix))
    return next(fitting, "trace")
