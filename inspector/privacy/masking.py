"""Text that the user edits, with its secrets hidden meanwhile and put back after."""

from collections.abc import Iterable

from inspector.privacy.secrets import find_secrets


class MaskedText:
    def __init__(self, text: str, known: Iterable[str] = ()) -> None:
        found = {text[start:end] for start, end, _ in find_secrets(text)} | set(known)
        secrets = sorted(filter(text.__contains__, found), key=lambda each: (-len(each), each))
        self._hidden = {f"[hidden secret {n}]": secret for n, secret in enumerate(secrets, 1)}
        for stand_in, secret in self._hidden.items():
            text = text.replace(secret, stand_in)
        self.text = text

    def restore(self, edited: str) -> str:
        for stand_in, secret in self._hidden.items():
            edited = edited.replace(stand_in, secret)
        return edited
