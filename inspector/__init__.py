"""A terminal protocol inspector for LLM tool calling."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from inspector.api import Finding, InspectorError, Session, check, export, load

__all__ = ["Finding", "InspectorError", "Session", "check", "export", "load"]


def __getattr__(name: str) -> object:
    # The API is imported on first use, so that the command line starts quickly.
    if name in __all__:
        from inspector import api

        return getattr(api, name)
    raise AttributeError(f"module 'inspector' has no attribute {name!r}")
