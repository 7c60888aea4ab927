"""The session file, the user's folders, and keeping credentials out of both."""
