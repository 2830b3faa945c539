"""The nodes and fields of a VRML 2 file (ISO/IEC 14772-1, clause 5)."""

import re
from dataclasses import dataclass, field

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.formats.files import line_number, name_from, quote
from fastlm.formats.limits import MAX_PARTS, MAX_TRIANGLES
from fastlm.formats.scans.numbers import numbers_in
from fastlm_kernels.arrays import Floats

MAX_DEPTH = 100
MAX_NODES = 10 * MAX_PARTS
TOKEN = re.compile(rb'(?s)(?:[\s,]++|#[^\r\n]*+)*+("(?:[^"\\]++|\\.)*+"|[^\s,#"{}\[\]]++|.|\Z)')
NUMBER_START = re.compile(rb"[-+.\d]|(?i:nan|inf)$")
COMMENT = re.compile(rb"#[^\r\n]*")
UP_TO_BRACKET = re.compile(rb"(?:[^\]#]++|#[^\r\n]*+)*+")
CLOSING = {b"[": b"]", b"{": b"}"}


@dataclass(eq=False)
class Node:
    kind: str
    offset: int
    numbers: dict[str, Floats] = field(default_factory=dict)
    others: dict[str, list["Node | str | bool"]] = field(default_factory=dict)

    def nodes(self, name: str) -> list["Node"]:
        return [value for value in self.others.get(name, ()) if isinstance(value, Node)]

    def child(self, name: str) -> "Node":
        """An empty node stands for NULL."""
        return next(iter(self.nodes(name)), None) or Node("", self.offset)

    def is_false(self, name: str) -> bool:
        return self.others.get(name) == [False]


class Parser:
    def __init__(self, text: bytes, name: str) -> None:
        self.text, self.name = text, name
        self._start = self._end = self._count = 0  # of the current token, and the nodes so far
        self._token = b""
        self._defined: dict[bytes, Node] = {}

    def fault(self, cause: str, offset: int | None = None) -> ScanError:
        line = line_number(self.text, self._start if offset is None else offset)
        return ScanError(f"{self.name}: line {line}: {cause}")

    def scene(self) -> Node:
        """A group of all that the file holds."""
        children: list[Node | str | bool] = []
        self._advance()
        while self._token:
            if not self._skip_statement():
                children.append(self._node(0))
        return Node("Group", 0, others={"children": children})

    def _advance(self) -> None:
        match = TOKEN.match(self.text, self._end)
        assert match is not None  # the pattern matches anywhere
        self._token, (self._start, self._end) = match[1], match.span(1)

    def _take(self) -> bytes:
        if not (token := self._token):
            raise self.fault("the file is cut: it ends within a node")
        self._advance()
        return token

    def _skip_statement(self) -> bool:
        """Step over a route or a prototype, if one starts here."""
        keyword = self._token
        if keyword == b"ROUTE":
            for _ in range(4):
                self._take()
        elif keyword in (b"PROTO", b"EXTERNPROTO"):
            self._take()
            self._take()
            self._skip_value()
            self._skip_value()
        return keyword in (b"ROUTE", b"PROTO", b"EXTERNPROTO")

    def _skip_value(self) -> None:
        depth = int(self._take() in CLOSING)
        while depth:
            token = self._take()
            depth += (token in CLOSING) - (token in CLOSING.values())

    def _node(self, depth: int) -> Node:
        self._count += 1
        if depth > MAX_DEPTH or self._count > MAX_NODES:
            raise self.fault(f"the file passes the limit of {MAX_NODES:,} nodes, or of {MAX_DEPTH} within each other")
        offset, word, label = self._start, self._take(), None
        if word == b"USE":
            if (used := self._take()) not in self._defined:
                raise self.fault(f"USE names {quote(used)}, which no earlier DEF does", offset)
            return self._defined[used]
        if word == b"DEF":
            label, word = self._take(), self._take()
        node = Node(word.decode(errors="replace"), offset)
        if word == b"NULL":
            return node
        if word == b"Script":  # it has a grammar of its own
            self._skip_value()
        elif self._take() == b"{":
            while self._token != b"}":
                if not self._skip_statement():
                    self._field(node, self._take().decode(errors="replace"), depth)
            self._advance()
        else:
            raise self.fault(f"{quote(word)} starts no node", offset)
        if label is not None:  # only now, so that no node holds itself
            self._defined[label] = node
        return node

    def _field(self, node: Node, name: str, depth: int) -> None:
        bracketed = self._token == b"["
        if bracketed:
            self._advance()
        if NUMBER_START.match(self._token):
            node.numbers[name] = self._number_list() if bracketed else self._few_numbers()
        elif bracketed:
            values = node.others[name] = []
            while self._token != b"]":
                if not self._skip_statement():
                    values.append(self._value(depth))
        else:
            node.others[name] = [self._value(depth)]
        if bracketed:
            self._take()

    def _value(self, depth: int) -> Node | str | bool:
        if self._token in (b"TRUE", b"FALSE"):
            return self._take() == b"TRUE"
        if self._token.startswith(b'"'):
            return name_from(self._take()[1:-1].replace(b"\\\\", b"\\"))
        return self._node(depth + 1)

    def _few_numbers(self) -> Floats:
        values = []
        while NUMBER_START.match(self._token):
            try:  # a PixelTexture's image is in hexadecimal
                values.append(
                    float.fromhex(self._token.decode()) if b"x" in self._token.lower() else float(self._token)
                )
            except (ValueError, OverflowError):
                raise self.fault(f"{quote(self._token)} is not a number") from None
            self._advance()
        return np.array(values)

    def _number_list(self) -> Floats:
        start, end = self._start, self.text.find(b"]", self._start)
        commented = end >= 0 and self.text.find(b"#", start, end) >= 0
        if commented and (match := UP_TO_BRACKET.match(self.text, start)):
            end = match.end()
        if not 0 <= end < len(self.text):
            raise self.fault("the file is cut: it ends within a list of numbers", len(self.text))
        words = self.text[start:end].replace(b",", b" ")
        if commented:
            words = COMMENT.sub(lambda comment: b" " * len(comment[0]), words)
        self._end = end
        self._advance()
        return numbers_in(words, 4 * MAX_TRIANGLES, lambda cause, offset: self.fault(cause, start + offset))
