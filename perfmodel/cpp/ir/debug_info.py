"""Lines, names and types from a module's debug information. A node is parsed only when it is asked for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from perfmodel.cpp.ir.c_types import CType, Field, Kind
from perfmodel.cpp.ir.module import annotated_functions, decoded

Node = dict[str, str]
"""The fields of a metadata node as they are written, and under `""` its class."""

_NODE = re.compile(r"^(!\d+) = (?:distinct )?(.*)$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_DEFINITION = re.compile(r'^define [^@\n]*@("[^"]*"|[-\w.$]+)\(.* !dbg (!\d+)', re.MULTILINE)
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_STRUCTS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_ENCODINGS: dict[str, Kind] = {
    "DW_ATE_boolean": "bool",
    "DW_ATE_float": "float",
    "DW_ATE_signed": "int",
    "DW_ATE_signed_char": "int",
}


class Frame(NamedTuple):
    """A line of source, and the function that it is in."""

    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Subprogram:
    """A function that the module defines. Its types are read when they are first used."""

    info: DebugInfo
    reference: str
    symbol: str

    @property
    def name(self) -> str:
        """With its template arguments, as in `add<float, 256>`."""
        return self.info.text(self.reference, "name")

    @property
    def qualified(self) -> str:
        return self.info.qualified(self.reference)

    @property
    def location(self) -> str:
        return str(self.info.frame(self.reference))

    @property
    def parameters(self) -> tuple[tuple[str, CType], ...]:
        info = self.info
        types = info.items(info.node(info.node(self.reference)["type"])["types"])[1:]
        names = info.parameter_names.get(self.reference, {})
        return tuple((names.get(number, ""), info.type(each)) for number, each in enumerate(types, 1))

    @property
    def template_types(self) -> dict[str, CType]:
        return self.info.template_types(self.reference)


class DebugInfo:
    """Nodes are referred to as they are in the text, such as `!12`."""

    def __init__(self, text: str) -> None:
        self._module = text
        self._texts = dict(_NODE.findall(text, max(text.find("\n!0 = "), 0)))
        self._nodes: dict[str, Node] = {}
        self._types: dict[str, CType] = {"null": CType("void", "void")}
        self._frames: dict[str, tuple[Frame, ...]] = {}

    def functions(self) -> list[Subprogram]:
        return [Subprogram(self, node, decoded(symbol)) for symbol, node in _DEFINITION.findall(self._module)]

    def kernels(self) -> list[Subprogram]:
        marked = annotated_functions(self._module, "pm.kernel")
        return [function for function in self.functions() if function.symbol in marked]

    def structs(self) -> dict[str, CType]:
        """Every named struct or class that is complete, by its qualified name."""
        nodes = ((reference, self.node(reference)) for reference in self._of_class("!DICompositeType("))
        return {
            self.qualified(reference): self.type(reference)
            for reference, node in nodes
            if node["tag"] in _STRUCTS and "name" in node and "elements" in node
        }

    def _of_class(self, start: str) -> Iterator[str]:
        return (reference for reference, text in self._texts.items() if text.startswith(start))

    @cached_property
    def parameter_names(self) -> dict[str, dict[int, str]]:
        """By function, and then by position from 1."""
        names: dict[str, dict[int, str]] = {}
        for reference in self._of_class("!DILocalVariable("):
            if " arg: " in self._texts[reference]:
                node = self.node(reference)
                names.setdefault(node["scope"], {})[int(node["arg"])] = self.text(reference, "name")
        return names

    def node(self, reference: str) -> Node:
        node = self._nodes.get(reference)
        if node is None:
            text = self._texts.get(reference, "")
            node = self._nodes[reference] = dict(_FIELD.findall(text), **{"": text[1:].partition("(")[0]})
        return node

    def items(self, reference: str) -> list[str]:
        """The members of a list node."""
        inside = self._texts.get(reference, "")[2:-1]
        return inside.split(", ") if inside else []

    def text(self, reference: str, field: str) -> str:
        return decoded(self.node(reference).get(field, ""))

    def qualified(self, reference: str) -> str:
        scope = self.node(reference).get("scope", "")
        outer = self.qualified(scope) if self.node(scope)[""] in ("DINamespace", "DICompositeType") else ""
        return "::".join(filter(None, (outer, self.text(reference, "name"))))

    def function_of(self, reference: str) -> str:
        """The function that a location, a block or a variable lies in."""
        while (node := self.node(reference))[""] != "DISubprogram" and "scope" in node:
            reference = node["scope"]
        return reference

    def frame(self, reference: str) -> Frame:
        """Where a location, a function or a variable is."""
        node = self.node(reference)
        file = node.get("file") or self.node(node.get("scope", "")).get("file", "")
        path = os.path.join(self.text(file, "directory"), self.text(file, "filename"))
        function = self.text(self.function_of(reference), "name")
        name = function if function.startswith("operator") else function.partition("<")[0]
        return Frame(os.path.normpath(path), int(node.get("line", 0)), name)

    def frames(self, location: str) -> tuple[Frame, ...]:
        """A location and the calls that it was inlined at, innermost first."""
        if location not in self._frames:
            caller = self.node(location).get("inlinedAt")
            self._frames[location] = (self.frame(location), *(self.frames(caller) if caller else ()))
        return self._frames[location]

    def template_types(self, function: str) -> dict[str, CType]:
        parameters = self.items(self.node(function).get("templateParams", ""))
        return {
            self.text(each, "name"): self.type(self.node(each)["type"])
            for each in parameters
            if self.node(each)[""] == "DITemplateTypeParameter"
        }

    def type(self, reference: str) -> CType:
        if reference in self._types:
            return self._types[reference]
        node = self.node(reference)
        tag, base = node.get("tag", ""), node.get("baseType", "null")
        if node[""] == "DIDerivedType" and tag not in _POINTERS:
            return self._types.setdefault(reference, self.type(base))
        # It is entered before its parts are read, since a struct may point to itself.
        made = self._types[reference] = CType("void", self.text(reference, "name"), int(node.get("size", 0)) // 8)
        elements = self.items(node.get("elements", ""))
        if "encoding" in node:
            made.kind = _ENCODINGS.get(node["encoding"], "unsigned")
        elif tag in _POINTERS:
            made.kind, made.size, made.target = "pointer", 8, self.type(base)
        elif tag == "DW_TAG_enumeration_type":
            made.kind, made.target = "enum", self.type(base)
            made.enumerators = {self.text(each, "name"): int(self.node(each)["value"]) for each in elements}
        elif tag == "DW_TAG_array_type":
            self._fill_array(made, self.type(base), elements)
        elif tag in _STRUCTS:
            made.kind, made.fields = "struct", tuple(field for each in elements for field in self._fields(each))
            made.has_methods = any(self.node(each)[""] == "DISubprogram" for each in elements)
        return made

    def _fill_array(self, array: CType, element: CType, dimensions: list[str]) -> None:
        counts = [self.node(each).get("count", "") for each in dimensions]
        outer, *inner = [int(count) if count.isdigit() else 0 for count in counts]
        for count in reversed(inner):
            element = CType("array", size=count * element.size, target=element, count=count)
        array.kind, array.target, array.count = "array", element, outer

    def _fields(self, reference: str) -> list[Field]:
        node = self.node(reference)
        flags = node.get("flags", "")
        if node.get("tag") not in ("DW_TAG_member", "DW_TAG_inheritance") or "Static" in flags:
            return []
        offset, bit = divmod(int(node.get("offset", 0)), 8)
        name, held = self.text(reference, "name"), self.type(node["baseType"])
        if not name:
            return [field._replace(offset=field.offset + offset) for field in held.fields]
        return [Field(name, offset, held, int(node["size"]) if "BitField" in flags else 0, bit)]
