"""From text to statements.

openqasm3's parser decides what is valid, but takes about a millisecond a line. So it is shown each
*shape* of statement once: the statement with its numbers, names and inner blocks taken out.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn, TypeAlias

from antlr4 import CommonTokenStream, InputStream, PredictionMode, Token
from antlr4.error.ErrorListener import ErrorListener
from openqasm3 import ast
from openqasm3.parser import QASM3ParsingError, QASMNodeVisitor, qasm3Lexer, qasm3Parser

from qcore.errors import InputError
from qcore.qasm import limits, qiskit_forms

KEYWORDS = {
    2: frozenset(
        ["OPENQASM", "include", "qreg", "creg", "gate", "opaque", "measure", "reset", "barrier", "if"]
    ),
    3: frozenset(
        [word[1:-1] for word in qasm3Lexer.literalNames if word[1:-1].isalpha() and word[0] == "'"]
        + ["true", "false", "pragma"]
    ),
}
_REFUSED = {
    "Timing": "delay duration durationof stretch",
    "Calibration": "cal defcal defcalgrammar",
    "A subroutine": "def return",
    "An external function": "extern",
    "Run-time control flow": "while break continue end",
}
_CONSTRUCTS = {word: construct for construct, words in _REFUSED.items() for word in words.split()}

_COMMENT = re.compile(r'"[^"\n]*+"|//[^\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
_HEADER = re.compile(r"\s*+(OPENQASM\s++([0-9.]++)\s*+;)")
_PIECE = re.compile(
    r"""\s*+(?:
        ((?:\#?pragma\b|@)[^\n]*+)                       # a pragma or an annotation, or else
        | ((?:[^;{}]++ | \{\s*+[^;{}\s\#][^;{}]*+\})*+)  # text, with any sets such as {0, 2},
          ([;{}]|\Z) (?=(\s*+else\b)?)                   # what ends it, and whether more belongs to it
    )""",
    re.VERBOSE,
)
_WINDOW = re.compile(r".{,65536}[^;]*+;", re.DOTALL)
_ODD_SPACE = re.compile(r"[^\S \t\n]")
_NOT_SPACE = re.compile(r"\S")
_ARITHMETIC = re.compile(r"[-+*/^.\w\s()\[\]]++")
_SWITCH = re.compile(r"\bswitch\b")
_NUMBER = re.compile(
    r"""( [0-9.] (?<![\w$."].) (?: (?<=\.)[0-9] | (?<!\.)[0-9_]*+\.?+ ) [0-9_]*+ (?:[eE][-+]?[0-9_]++)?+ )
        (?![\w"])""",
    re.VERBOSE,
)
_WORD = re.compile(r'"[^"\n]*+"|(?<![\w.#])(?:[^\W\d]\w*+|\$[0-9]++)')


@dataclass(slots=True)
class Slot:
    """Stands in a shape for a number or an inner block: the statement's `slots[index]`."""

    index: int


@dataclass(slots=True)
class Element:
    """The commonest operand: a name with a number for its index."""

    name: str
    index: Slot


@dataclass(slots=True, eq=False)
class Statement:
    """A shape's syntax tree, and what fills its slots. Equal lines of a file share one statement."""

    node: Any
    slots: list[Any]


@dataclass(slots=True)
class Opaque:
    """OpenQASM 2's declaration of a gate with no definition."""

    name: str


Block: TypeAlias = list[tuple[Statement, int]]
"""Statements, each with its offset in the text."""


class Source:
    """A program's text. `at` is the offset of whatever is being read or run, for error messages."""

    def __init__(self, text: str) -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.at = 0
        self.version = 3
        self.reached = 0
        """How far the header and `statements` have read."""
        self._code = self.text
        self._known: dict[str, Statement] = {}

    def place(self) -> str:
        """The line and column of the first character from `at` on."""
        at = found.start() if (found := _NOT_SPACE.search(self._code, self.at)) else self.at
        line, column = self.text.count("\n", 0, at) + 1, at - self.text.rfind("\n", 0, at)
        return f"line {line}, column {column}"

    def open(self) -> None:
        """Blank out the comments and unusual spaces, and read the version."""
        limits.check(len(self.text), limits.CHARACTERS, "characters in a program")
        if "/" in self.text:
            self._code = _COMMENT.sub(self._blank, self.text)
        # Text pasted from a page has no-break spaces. The test is far quicker than the search.
        if not self._code.isascii() or any(space in self._code for space in "\v\f\x1c\x1d\x1e\x1f"):
            self._code = _ODD_SPACE.sub(" ", self._code)
        if header := _HEADER.match(self._code):
            self.at, self.reached = header.span(1)
            if not re.fullmatch(r"[23](\.[0-9]+)?", header[2]):
                raise InputError(f"Only OpenQASM 2 and 3 can be read, not version {header[2]}.")
            self.version = int(header[2][0])
        elif '"qelib1.inc"' in self._code and not re.search(r"\b(qu)?bit\b", self._code):
            self.version = 2
        self._code = qiskit_forms.standardized(self._code)

    def clauses(self) -> Iterator[str]:
        """The text before each semicolon that follows the header. Most are whole statements."""
        windows = _WINDOW.finditer(self._code, self.reached, self._code.rfind(";") + 1)
        return itertools.chain.from_iterable(window[0][:-1].split(";") for window in windows)

    def statements(self, start: int, end: int) -> Iterator[tuple[Statement, int]]:
        """The top-level statements from `start` on, until one reaches `end`."""
        self._pieces = _PIECE.finditer(self._code, start)
        for placed in self._block(0):
            yield placed
            if self.reached >= end:
                return

    def operands(self, text: str) -> Statement:
        """A list of qubits that stands in a pragma, as a barrier on them."""
        parts = _NUMBER.split(f"barrier {text};")
        try:
            return Statement(_tree(tuple(parts[::2]), self.version), parts[1::2])
        except QASM3ParsingError:
            raise InputError(f"{text[:40]!r} is not a list of qubits.") from None

    def argument(self, text: str) -> tuple[Any, list[str]]:
        """One argument of a gate as an expression and its slots. The expression is None for anything else."""
        parts = _NUMBER.split(text)
        return _argument(tuple(parts[::2]), self.version), parts[1::2]

    def _blank(self, found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == '"':
            return text
        if text[1] == "*" and not text[2:].endswith("*/"):
            self.at = found.start()
            raise InputError("This comment is never closed.")
        if text[1] == "/":
            return " " * len(text)
        return "\n".join(" " * len(line) for line in text.split("\n"))

    def _block(self, depth: int) -> Iterator[tuple[Statement, int]]:
        known = self._known
        for piece in self._pieces:
            line, text, end, more = piece.groups()
            self.reached = piece.end()
            if end == ";" and not more:
                statement = known.get(text)
                if statement is None:
                    statement = known[text] = self._filled(_NUMBER.split(text + ";"), piece, piece)
                yield statement, piece.start(2)
            elif line:
                if line[0] != "@":
                    yield Statement(ast.Pragma(line.partition("pragma")[2].strip()), []), piece.start(1)
            elif text or end in ("{", ";"):
                yield self._compound(piece, depth), piece.start(2)
            elif end and not depth:
                self.at = piece.start(3)
                raise InputError("Syntax error: unexpected '}'.")
            else:
                self._closer = piece
                return

    def _compound(self, first: re.Match[str], depth: int) -> Statement:
        """A statement with blocks or an `else`. A block's slot is written as the statement `slot;`."""
        parts: list[Any] = [""]
        piece, switches = first, 0
        while True:
            self.at = piece.start(2)
            head, *rest = _NUMBER.split(piece[2] + piece[3])
            parts[-1:] = [f"{parts[-1]} {head}", *rest]
            if piece[3] == "{" and self.version == 3 and _SWITCH.search(piece[2]):
                # Its braces hold cases, which are not statements, and so stay in its shape.
                switches += 1
            elif piece[3] == "}":
                switches -= 1
            elif piece[3] == "{":
                _refuse_constructs(piece[2], self.version)
                limits.check(depth + 1, limits.NESTING, "nested blocks")
                parts += [list(self._block(depth + 1)), ";}"]
                if not self._closer[3]:
                    self.at = piece.start(3)
                    raise InputError("This '{' is never closed.")
                piece = self._closer
            if not piece[3] or (switches <= 0 and not piece[4]):
                self.reached = piece.end()
                return self._filled(parts, first, piece)
            piece = next(self._pieces)
            if piece[1]:
                self.at = piece.start(1)
                raise InputError("Syntax error: a 'switch' holds only cases.")

    def _filled(self, parts: list[Any], first: re.Match[str], last: re.Match[str]) -> Statement:
        self.at = first.start(2)
        try:
            return Statement(_tree(tuple(parts[::2]), self.version), parts[1::2])
        except QASM3ParsingError as error:
            self._explain(self._code[self.at : last.end()], error)

    def _explain(self, text: str, error: QASM3ParsingError) -> NoReturn:
        """Find the fault of a shape again in the statement as it was written."""
        if self.version == 2:
            ordinary = KEYWORDS[3] - KEYWORDS[2]
            text = _opaque_as_gate(_WORD.sub(lambda w: w[0].upper() if w[0] in ordinary else w[0], text))
        try:
            _parse(text)
        except QASM3ParsingError as exact:
            error, lines = exact, text.split("\n")[: (exact.line or 1) - 1]
            self.at += sum(map(len, lines)) + len(lines) + (exact.column or 0)
        raise InputError(f"Syntax error: {re.sub(r'^L[0-9:C]+ ', '', str(error))[:100]}.") from None


@lru_cache(maxsize=4096)
def _tree(shape: tuple[str, ...], version: int) -> Any:
    limits.check(sum(map(len, shape)) + len(shape), limits.STATEMENT_CHARACTERS, "characters in a statement")
    # Every real number was taken out, so each one that the parser now finds is the index of a slot.
    text = "".join(f"{part} {index}.0 " for index, part in enumerate(shape[:-1])) + shape[-1]
    _refuse_constructs(text, version)
    names: dict[str, str] = {}

    def anonymous(word: re.Match[str]) -> str:
        if word[0] in KEYWORDS[version] or word[0][0] == '"':
            return word[0]
        stand_in = f"{'$' if word[0][0] == '$' else '_'}{len(names)}"
        names[stand_in] = word[0]
        return stand_in

    anonymized = _WORD.sub(anonymous, text).strip()
    node = _named(
        _parse(_opaque_as_gate(anonymized).replace("^", "**") if version == 2 else anonymized), names
    )
    return Opaque(node.name.name) if anonymized.startswith("opaque") else node


@lru_cache(maxsize=1024)
def _argument(shape: tuple[str, ...], version: int) -> Any:
    if not _ARITHMETIC.fullmatch("0".join(shape)):
        return None
    try:
        call = _tree(tuple(f"g({'#'.join(shape)}) q;".split("#")), version)
    except QASM3ParsingError:
        return None
    is_one = type(call) is ast.QuantumGate and len(call.arguments) == len(call.qubits) == 1
    return call.arguments[0] if is_one else None


def _refuse_constructs(text: str, version: int) -> None:
    words = _WORD.findall(text) if version == 3 else []
    if word := next((word for word in words if word in _CONSTRUCTS), None):
        raise InputError(f"{_CONSTRUCTS[word]} ('{word}') is not supported.")
    if words[:1] == ["array"]:
        raise InputError("A classical array ('array') is not supported, except as an input.")


def _opaque_as_gate(text: str) -> str:
    return f"gate  {text[6:-1]}{{}}" if text.startswith("opaque") else text


class _RaisingListener(ErrorListener):
    def syntaxError(self, recognizer: Any, token: Any, line: int, column: int, message: str, _: Any) -> None:
        if token is None:
            found = repr(recognizer.inputStream.strdata[recognizer._tokenStartCharIndex])
        else:
            found = "end of file" if token.type == Token.EOF else repr(token.text[:40])
        raise QASM3ParsingError(f"unexpected {found}", line, column)


@lru_cache(maxsize=1024)
def _parse(text: str) -> ast.Statement:
    """One statement. `openqasm3.parse` would print its complaints, and lose their place."""
    depths = itertools.accumulate(1 if mark in "([" else -1 for mark in re.findall(r"[][()]", text))
    limits.check(max(depths, default=0), limits.NESTING, "nested brackets")
    limits.check(max(map(len, re.findall(r"[-~!]+", text)), default=0), limits.NESTING, "nested signs")
    limits.check(len(re.findall(r"[-+*/%&|^<>=~!]+", text)), limits.OPERATORS, "operators in a statement")
    for mode in (PredictionMode.SLL, PredictionMode.LL):
        lexer = qasm3Lexer(InputStream(text))
        parser = qasm3Parser(CommonTokenStream(lexer))
        parser._interp.predictionMode = mode
        for recognizer in (lexer, parser):
            recognizer.removeErrorListeners()
            recognizer.addErrorListener(_RaisingListener())
        try:
            program = QASMNodeVisitor().visitProgram(parser.program())
            break
        except QASM3ParsingError:
            if mode is PredictionMode.LL:
                raise
    if program.version or len(program.statements) != 1:
        raise QASM3ParsingError("one statement was expected here, and a version only at the top", 1, 0)
    return program.statements[0]


def _named(node: Any, names: dict[str, str]) -> Any:
    """A copy of a shape's tree, with its names back and its slots marked."""
    match node:
        case list() | tuple():
            return [_named(item, names) for item in node]
        case ast.Identifier():
            return ast.Identifier(names.get(node.name, node.name))
        case ast.IndexedIdentifier(indices=[[ast.FloatLiteral() as index]]):
            return Element(_named(node.name, names).name, _named(index, names))
        case ast.FloatLiteral():
            return Slot(int(node.value))
        case ast.QASMNode():
            copy = object.__new__(type(node))
            vars(copy).update((field, _named(value, names)) for field, value in vars(node).items())
            return copy
    return node
