"""The tokens of a translation unit, with their places and the brackets that belong together."""

from __future__ import annotations

import re

from perfmodel.model.errors import InputError

END = "<end of file>"
DEEPEST_BRACKETS = 256

_TOKEN = re.compile(
    r"""(\s*)( R"(?P<fence>\w*)\(.*?\)(?P=fence)" | [^\W\d]\w* | \.?\d(?:[eEpP][+-]|[\w.])*
    | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])+'
    | \.\.\. | <<= | -> | :: | \+\+ | -- | << | && | \|\| | [-+*/%&|^!=<]= | \S )""",
    re.VERBOSE | re.DOTALL,
)
_PACK = re.compile(r"#\s*pragma\s+pack\s*\((.*?)\)")
_LAYOUT = re.compile(r"__attribute<\|.*?\|>|\[\[[\w:, ]+(\([^()]*\))?\]\]")
"""Attributes, as `macros.h` and as C++11 write them."""
_STATED = re.compile(r"\baligned\s*\(\s*(\d+)\s*\)|\b(?:aligned|packed)\b")
_NATURAL = 1 << 30
_OPENERS = {")": "(", "]": "[", "}": "{"}
SPELLINGS = {"and": "&&", "or": "||", "not": "!", "xor": "^", "bitand": "&", "bitor": "|", "not_eq": "!="}


class Tokens:
    """`>` always stands alone, since it may close a template's arguments. `joined` tells `>>` from `> >`."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.places: list[str] = []
        self.joined: list[bool] = []
        self.partner: dict[int, int] = {}
        self.alignments: dict[int, str] = {}
        """What `alignas` or a layout attribute says, by the position of the token behind it."""
        self._packings = [(0, [_NATURAL])]
        self._open: list[int] = []
        self._snippets: dict[str, int] = {}

    def add(self, text: str, place: str) -> None:
        if packing := _PACK.search(text):
            self._pack(re.findall(r"\w+", packing[1]))
            return
        start = 0
        for found in _LAYOUT.finditer(text):
            self._add(text[start : found.start()], place)
            if stated := _STATED.search(found[0]):
                self.alignments[len(self.texts)] = stated[1] or stated[0]
            start = found.end()
        self._add(text[start:], place)

    def _pack(self, words: list[str]) -> None:
        stack = list(self._packings[-1][1])
        if "pop" in words:
            stack = stack[:-1] or [_NATURAL]
        else:
            stack += stack[-1:] * ("push" in words)
            stack[-1] = next(map(int, filter(str.isdigit, words)), stack[-1] if words else _NATURAL)
        self._packings.append((len(self.texts), stack))

    def packing_at(self, position: int) -> int:
        """The largest alignment that `#pragma pack` allows a field."""
        return next(stack[-1] for since, stack in reversed(self._packings) if since <= position)

    def _add(self, text: str, place: str) -> None:
        for space, token, _ in _TOKEN.findall(text):
            position = len(self.texts)
            if token in ("(", "[", "{"):
                self._open.append(position)
                if len(self._open) > DEEPEST_BRACKETS:
                    raise InputError(f"{place}: brackets nest deeper than the limit of {DEEPEST_BRACKETS}")
            elif token in _OPENERS:
                if not self._open or self.texts[self._open[-1]] != _OPENERS[token]:
                    since = f"; the last open bracket is at {self.places[self._open[-1]]}" if self._open else ""
                    raise InputError(f"{place}: '{token}' has no matching '{_OPENERS[token]}'{since}")
                self.partner[self._open.pop()] = position
            self.texts.append(SPELLINGS.get(token, token))
            self.places.append(place)
            self.joined.append(not space)

    def close(self) -> None:
        """Ends a run of declarations."""
        if self._open:
            raise InputError(f"{self.places[self._open[-1]]}: '{self.texts[self._open[-1]]}' is never closed")
        for _ in range(3):  # room to look ahead
            self.texts.append(END)
            self.places.append(self.places[-1] if self.places else "")
            self.joined.append(False)

    def snippet(self, text: str, place: str) -> int:
        """Where a piece of text starts, once it is added on its own."""
        if text not in self._snippets:
            self._snippets[text] = len(self.texts)
            self.add(text, place)
            self.close()
        return self._snippets[text]

    def after(self, position: int) -> int:
        """The position behind a token, or behind the brackets that it opens."""
        return self.partner.get(position, position) + 1

    def angle_end(self, position: int) -> int | None:
        """The position behind the `>` that closes this `<`, judged without knowing any name."""
        depth = 0
        while (text := self.texts[position]) not in (";", ")", "]", "}", END):
            if text == "<" and (depth == 0 or self.texts[position - 1].isidentifier()):
                depth += 1
            elif text == ">" and (depth := depth - 1) == 0:
                return position + 1
            position = self.after(position)
        return None

    def find(self, position: int, *wanted: str, angles: bool = False) -> int:
        """The next of `wanted` outside brackets, or else the end of the enclosing ones."""
        while (text := self.texts[position]) not in wanted and text not in (")", "]", "}", END):
            is_angle = angles and text == "<" and self.texts[position - 1].isidentifier()
            position = (is_angle and self.angle_end(position)) or self.after(position)
        return position

    def split(self, start: int, end: int) -> list[tuple[int, int]]:
        """The comma-separated parts of a list of declarations."""
        parts = []
        while start < end:
            stop = min(self.find(start, ",", ">", angles=True), end)
            while stop < end and self.texts[stop] == ">":
                stop = min(self.find(stop + 1, ",", ">", angles=True), end)
            parts.append((start, stop))
            start = stop + 1
        return parts

    def spell(self, start: int, end: int) -> str:
        return "".join(("" if self.joined[at] else " ") + self.texts[at] for at in range(start, end)).strip()
