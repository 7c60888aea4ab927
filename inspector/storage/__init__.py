"""The session file, content codings, and the user's folders."""
