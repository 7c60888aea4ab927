"""Stand-ins for a user's data: texts, numbers, and the keys and values of arguments."""

import re
from base64 import b64encode
from difflib import get_close_matches
from functools import cache

from inspector.dialects import field_roles
from inspector.model.jsontext import Json, dumps, loads, try_loads
from inspector.model.patterns import lazy_pattern
from inspector.privacy.anonymize.vocabulary import PARAMETER_WORDS, is_protocol_name, words_of

_DATA_URL = lazy_pattern(r"data:((?:image|audio|video|text|application)/[\w.+-]+);base64,")
_LOOSE_TOKEN = lazy_pattern(r'"((?:[^"\\]|\\.?)*)("\s*:|"|$)|[^\s"{}\[\],:]+', re.DOTALL)
_PARAMETER_NAME = lazy_pattern(r"[A-Za-z_ -]{1,40}")
_TYPO_LIKENESS = 0.8


class Placeholders:
    """Equal values get equal placeholders. Numbers keep their order, so bounds still hold."""

    def __init__(self, parameters: set[str]) -> None:
        """`parameters` are the names that the tools declare."""
        self.texts: dict[str, str] = {}
        self.numbers: dict[float, float] = {}
        self.forms: dict[str, str] = {}
        """For a text that broke its schema: a template for a placeholder that does so too."""
        self.structured: set[str] = set()
        """Texts that are JSON under a schema. They keep their structure, as arguments do."""
        self.parameters = parameters
        self._words = PARAMETER_WORDS.union(*map(words_of, parameters))
        self._is_mistaken = cache(self._is_like_parameter)

    def rank_numbers(self) -> None:
        """Call it once all numbers have been seen. Until then each stands for itself."""
        rank = 0
        for number in sorted(self.numbers, key=abs):
            if number:
                rank += 1
            size = rank if number == int(number) else rank + 0.5
            self.numbers[number] = -size if number < 0 else size

    def text(self, text: str) -> str:
        if not text.strip():
            return text[:1]
        if (media := _DATA_URL.match(text)) and is_protocol_name(media[1]):
            return media[0] + self.blob(text[media.end() :])
        name = self.texts.setdefault(text, f"text-{len(self.texts) + 1}")
        if text in self.structured:
            return self.json_text(text)
        if text in self.forms:
            return self.forms[text].format(name)
        return f"https://example.com/{name}" if text.startswith(("http://", "https://")) else name

    def blob(self, data: str) -> str:
        data = data.replace("-", "+").replace("_", "/").rstrip("=")
        for constant in ("", *field_roles().constants):
            if data == constant.rstrip("="):
                return constant
        return b64encode(self.text(data).encode()).decode()

    def key(self, key: str) -> str:
        """A key that no schema declares may be data, such as a name in a map."""
        return key if key in self.parameters or self._is_mistaken(key) else self.text(key)

    def _is_like_parameter(self, key: str) -> bool:
        """`path` or `fiel_path` for `file_path`. It is the fault, and tells nothing new."""
        if not (_PARAMETER_NAME.fullmatch(key) and (words := words_of(key))):
            return False
        if self._words.issuperset(words):
            return True
        near = get_close_matches(key.lower(), self.parameters, 1, _TYPO_LIKENESS)
        if not near:
            return False
        new_letters = set(key.lower()) - set(near[0])
        return not new_letters or (len(new_letters) == 1 and len(key) > len(near[0]))

    def value(self, node: Json) -> Json:
        """Arguments, and the values that schemas compare them with."""
        if type(node) is dict:
            return {self.key(key): self.value(item) for key, item in node.items()}
        if type(node) is list:
            return [self.value(item) for item in node]
        if type(node) is str:
            is_json = node.lstrip()[:1] in ("{", "[") and try_loads(node) is not None
            return self.json_text(node) if is_json else self.text(node)
        return self.numbers.setdefault(node, node) if type(node) in (int, float) else node

    def blank(self, node: Json) -> Json:
        """For what is not understood. Even the pattern of token ids would spell the prompt."""
        if type(node) in (dict, list):
            self.text(dumps(node))
            return type(node)()
        return self.text(node) if type(node) is str else self.value(node)

    def json_text(self, text: str) -> str:
        """JSON in a string. If it is broken, it stays broken in the same way."""
        try:
            return dumps(self.value(loads(text)))
        except ValueError:
            self.text(text)
            return _LOOSE_TOKEN.sub(self._loose_token, text)

    def _loose_token(self, token: re.Match[str]) -> str:
        if token[1] is not None:
            text = (self.key if token[2].endswith(":") else self.text)(token[1])
            # A raw line break or a bad escape may be all that is wrong.
            is_broken = token[2] and try_loads(f'"{token[1]}"') is None
            return f'"{text}\\x{token[2]}' if is_broken else f'"{text}{token[2]}'
        if token[0] in ("true", "false", "null", "NaN"):
            return token[0]
        return "x" if try_loads(token[0]) is None else "0"
