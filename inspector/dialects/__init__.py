"""The wire formats, behind one interface. No I/O."""

from functools import cache
from itertools import chain

from inspector.dialects.anthropic import ANTHROPIC
from inspector.dialects.base import Dialect
from inspector.dialects.chat import CHAT
from inspector.dialects.cohere import COHERE
from inspector.dialects.converse import CONVERSE
from inspector.dialects.field_roles import COMMON_ROLES, FieldRoles
from inspector.dialects.gemini import GEMINI
from inspector.dialects.interactions import INTERACTIONS
from inspector.dialects.ollama import OLLAMA
from inspector.dialects.responses import RESPONSES
from inspector.model.errors import InspectorError

DIALECTS = {
    d.name: d for d in (CHAT, RESPONSES, ANTHROPIC, GEMINI, INTERACTIONS, CONVERSE, OLLAMA, COHERE)
}


def dialects_of(vendor: str) -> list[Dialect]:
    return [dialect for dialect in DIALECTS.values() if dialect.provider == vendor]


def named(name: str) -> Dialect:
    """A dialect by its name, or a provider's first dialect by the provider's."""
    for dialect in DIALECTS.values():
        if name.lower() in (dialect.name, dialect.provider):
            return dialect
    raise InspectorError(f"unknown dialect {name!r}; choose from {', '.join(DIALECTS)}")


@cache
def field_roles() -> FieldRoles:
    """The roles of all the dialects together."""
    each = (COMMON_ROLES, *(dialect.roles for dialect in DIALECTS.values()))
    return FieldRoles._make(tuple(dict.fromkeys(chain(*role))) for role in zip(*each, strict=True))
