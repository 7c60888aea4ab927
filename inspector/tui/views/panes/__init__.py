"""The main view: a turn's declaration, call, id and result, in a pane for each provider."""
