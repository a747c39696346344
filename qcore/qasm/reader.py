"""From a program to a circuit. Real files are long and repetitive, so nothing is worked out twice."""

import os
from collections.abc import Sequence

from openqasm3 import ast

from qcore import collector
from qcore.circuits import GateCircuit, Operation
from qcore.errors import InputError, QcoreError, TooLargeError
from qcore.files import read_text
from qcore.qasm import limits
from qcore.qasm.expressions import Scope
from qcore.qasm.interpreter import Interpreter
from qcore.qasm.plain import PlainReader
from qcore.qasm.syntax import Source, Statement

_DECLARING = {
    *(ast.QubitDeclaration, ast.ClassicalDeclaration, ast.IODeclaration, ast.ConstantDeclaration),
    *(ast.AliasStatement, ast.QuantumGateDefinition),
}


def loads(text: str) -> GateCircuit:
    """The circuit of an OpenQASM 2 or 3 program. Its bits become `keys`, and its inputs `parameters`."""
    if not isinstance(text, str):
        raise InputError(f"loads takes a program's text, not a {type(text).__name__}. load takes a path.")
    return _read(text, "OpenQASM")


def load(path: str | os.PathLike[str]) -> GateCircuit:
    """The circuit of an OpenQASM 2 or 3 file."""
    return _read(read_text(path, limits.CHARACTERS), str(path))


def _read(text: str, origin: str) -> GateCircuit:
    source = Source(text)
    try:
        with collector.seldom():
            return _circuit(source)
    except QcoreError as error:
        fault = error
    except RecursionError:
        fault = TooLargeError("This is nested too deeply, or chains too many terms.")
    except (ArithmeticError, ValueError, TypeError) as error:
        fault = InputError(f"An expression has no value: {error}.")
    raise type(fault)(f"{origin}, {source.place()}: {fault}")


def _circuit(source: Source) -> GateCircuit:
    source.open()
    program = Interpreter(source)
    operations = _operations(source, program)
    if not program.declared.width:
        raise InputError("The program has no qubits.")
    # All is checked by now, and `append` would take longer to check it again than the reading took.
    return GateCircuit.from_checked(program.declared.width, operations, keys=program.declared.record_keys)


def _operations(source: Source, program: Interpreter) -> list[Operation]:
    plain, scope = PlainReader(source, program), Scope((), {}, program.declared, program.gates)
    operations: list[Operation] = []
    repeated: dict[str | Statement, Sequence[Operation] | None] = {}

    def interpret(start: int, end: int) -> int:
        """Run whole statements from `start` until one reaches `end`, and say where that one stops."""
        for statement, offset in source.statements(start, end):
            source.at = offset
            if (done := repeated.get(statement)) is None:
                scope.slots = statement.slots
                done = repeated[statement] = program.run(statement.node, scope)
                if type(statement.node) in _DECLARING:
                    repeated.clear()
                    plain.forget()
            elif len(done) > 1:
                program.spend(len(done))
            operations.extend(done)
        return source.reached

    reached = end = source.reached
    for text in source.clauses():
        start, end = end, end + len(text) + 1
        if start == reached:
            if (done := repeated.get(text)) is None:
                source.at = start
                done = repeated[text] = plain.read(text)
            elif len(done) > 1:
                source.at = start
                program.spend(len(done))
            if done is not None:
                operations += done
                reached = end
                continue
        if reached < end:
            reached = interpret(reached, end)
    interpret(reached, len(source.text) + 1)
    return operations
