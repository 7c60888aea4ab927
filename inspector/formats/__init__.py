"""Importers, exporters, and what makes an export safe to share."""
