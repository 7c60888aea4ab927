"""A terminal protocol inspector for LLM tool calling."""

lazy from inspector.api import Finding, InspectorError, Session, check, export, load

__all__ = ["Finding", "InspectorError", "Session", "check", "export", "load"]
