"""Runs a program's statements, with all that is constant worked out, and collects its operations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from openqasm3 import ast

from qcore.circuits import Angle, Channel, Measure, Operation, Reset
from qcore.errors import InputError, TooLargeError, unknown
from qcore.noise import PhaseFlip
from qcore.qasm import conditions, limits, modifiers, names, pragmas
from qcore.qasm.declarations import Declarations
from qcore.qasm.expressions import Register, Scope
from qcore.qasm.library import GATES, SPELLED_OUT, Definition
from qcore.qasm.syntax import Opaque, Slot, Source

_INCLUDES = ("qelib1.inc", "stdgates.inc", "braket_gates.inc")


class _Step(NamedTuple):
    """A call in a gate's body, on some `places` among that gate's qubits."""

    gate: Definition
    arguments: list[Any]
    places: list[int]
    slots: Sequence[Any]
    offset: int


class Interpreter:
    """The state of a program that is being read: its names, its gates and how far it has expanded."""

    def __init__(self, source: Source) -> None:
        self.declared = Declarations()
        self.gates = dict(GATES[source.version])
        self._source = source
        self._defined: set[str] = set()
        self._spent = 0
        self._repeats = 1

    def _afford(self, count: int) -> None:
        """Refuse `count` more operations now, if they or the loops around them would pass the limit."""
        if self._spent + count > limits.OPERATIONS or count * self._repeats > limits.OPERATIONS:
            raise TooLargeError(f"This expands past the limit of {limits.OPERATIONS:,} operations.")

    def spend(self, count: int) -> None:
        """Count operations towards the limit."""
        self._afford(count)
        self._spent += count

    def expand(self, gate: Definition, angles: tuple[Angle, ...], qubits: tuple[int, ...]) -> Sequence[Any]:
        """The operations of one call, already checked, counted towards the limit."""
        self._afford(gate.size)
        operations = gate.expand(angles, qubits)
        self._spent += 1 if gate.depth else len(operations)
        return operations

    def run(self, node: Any, scope: Scope) -> Sequence[Operation]:
        """The operations of a top-level statement."""
        if type(node) is ast.QuantumGate:
            return self._run(node, scope)
        match node:
            case ast.Include():
                if node.filename not in _INCLUDES:
                    raise InputError(f"Only the standard files can be included. Paste {node.filename!r} in.")
            case ast.QubitDeclaration():
                self.declared.add_qubits(node, scope)
            case ast.IODeclaration(io_identifier=ast.IOKeyword.input):
                self.declared.add_input(node.identifier.name, node.type, scope, self._note())
            case (
                ast.ClassicalDeclaration(type=ast.BitType(size=size))
                | ast.IODeclaration(type=ast.BitType(size=size))
            ):
                self.declared.add_bits(node.identifier.name, size, scope, self._note())
                start = getattr(node, "init_expression", None)
                if isinstance(start, ast.QuantumMeasurement):
                    return self._measure(start.qubit, node.identifier, scope)
                if start is not None and scope.number(start):
                    raise InputError("Bits that start at a value other than 0 are not supported.")
            case ast.ConstantDeclaration() | ast.AliasStatement():
                self.declared.add(*_binding(node, scope))
            case ast.QuantumGateDefinition():
                self._define(node, scope)
            case Opaque():
                pass  # Calling it is the error, unless it is a built-in gate.
            case _:
                return self._run(node, scope)
        return ()

    def _note(self) -> Any:
        return names.note_at(self._source.text, self._source.at)

    def _run(self, node: Any, scope: Scope) -> Sequence[Operation]:
        if type(node) is ast.QuantumGate:
            if node.duration:
                raise InputError("Timing (a gate's duration) is not supported.")
            return self._call(node.name.name, node.arguments, node, scope)
        match node:
            case ast.QuantumMeasurementStatement(measure=ast.QuantumMeasurement(qubit=qubit)):
                return self._measure(qubit, node.target, scope)
            case ast.QuantumPhase():
                return self._call("gphase", [node.argument], node, scope)
            case ast.QuantumReset():
                return [Reset(targets=(qubit,)) for qubit in self._qubits([node.qubits], scope)]
            case ast.QuantumBarrier():
                self._qubits(node.qubits, scope)
                return ()
            case ast.BranchingStatement() | ast.SwitchStatement():
                return self._branch(node, scope)
            case ast.ForInLoop():
                return self._loop(node, scope)
            case ast.CompoundStatement(statements=body) | ast.Box(body=body, duration=None):
                return self._block(body, scope, {})
            case ast.ConstantDeclaration() | ast.AliasStatement():
                scope.local.update([_binding(node, scope)])
                return ()
            case ast.Pragma():
                return pragmas.read(node.command, lambda text: self._pragma_qubits(text, scope))
        raise InputError(_refusal(node))

    def _block(self, body: list[Any], scope: Scope, bound: dict[str, Any]) -> list[Operation]:
        at, operations = self._source.at, list[Operation]()
        inner = Scope((), scope.local | bound, scope.outer, scope.gates)
        for node, inner.slots in self._inside(body, scope.slots):
            operations += self._run(node, inner)
        self._source.at = at
        return operations

    def _inside(self, body: list[Any], slots: Sequence[Any]) -> Iterator[tuple[Any, Sequence[Any]]]:
        """The statements of a body, with or without braces, each with its slots."""
        match body:
            case [ast.ExpressionStatement(expression=Slot(index=index))] if isinstance(slots[index], list):
                for statement, self._source.at in slots[index]:
                    yield statement.node, statement.slots
            case _:
                yield from ((node, slots) for node in body)

    def _branch(self, node: Any, scope: Scope) -> Sequence[Operation]:
        branches = []
        for body, cases in conditions.branches(node, scope):
            operations = self._block(body, scope, {})
            self.spend(len(operations) * (len(cases) - 1))
            branches.append((operations, cases))
        return conditions.guarded(branches)

    def _loop(self, node: ast.ForInLoop, scope: Scope) -> Sequence[Operation]:
        values, outer = scope.sequence(node.set_declaration), self._repeats
        self.spend(len(values))
        self._repeats *= max(len(values), 1)
        self._afford(self._weigh(node.block, scope.slots, scope))
        operations = [
            op for value in values for op in self._block(node.block, scope, {node.identifier.name: value})
        ]
        self._repeats = outer
        return operations

    def _weigh(self, body: list[Any], slots: Sequence[Any], scope: Scope) -> int:
        """About how many operations the calls directly in `body` come to."""
        at = self._source.at
        called = [node.name.name for node, _ in self._inside(body, slots) if type(node) is ast.QuantumGate]
        self._source.at = at
        return sum(scope.gates[name].size for name in called if name in scope.gates)

    def _qubits(self, operands: Iterable[Any], scope: Scope) -> tuple[int, ...]:
        qubits = tuple(qubit for operand in operands for qubit in scope.register(operand, "qubit").wires)
        self.spend(len(qubits))
        return qubits

    def _pragma_qubits(self, text: str, scope: Scope) -> tuple[int, ...]:
        listed = self._source.operands(text)
        qubits = self._qubits(listed.node.qubits, Scope(listed.slots, scope.local, scope.outer, scope.gates))
        if not qubits or len(set(qubits)) < len(qubits):
            raise InputError("The pragma needs a list of distinct qubits.")
        return qubits

    def _measure(self, operand: Any, target: Any, scope: Scope) -> Sequence[Operation]:
        qubits = self._qubits([operand], scope)
        if target is None:
            # A measurement whose outcome nobody keeps is complete dephasing.
            return [Channel(noise=PhaseFlip(0.5), targets=(qubit,)) for qubit in qubits]
        keys = scope.register(target, "bit").wires
        if len(keys) != len(qubits):
            raise InputError(f"{len(qubits)} qubit(s) cannot be measured into {len(keys)} bit(s).")
        return [Measure(targets=(qubit,), key=key) for qubit, key in zip(qubits, keys)]

    def _call(self, name: str, arguments: list[Any], node: Any, scope: Scope) -> Sequence[Operation]:
        gate = scope.gates.get(name)
        if gate is None:
            raise _unknown_gate(name, scope.gates)
        if len(arguments) != gate.angles:
            raise InputError(f"{name!r} takes {gate.angles} angle(s), not {len(arguments)}.")
        angles = tuple([scope.angle(argument) for argument in arguments])
        counts = [_controls(modifier, scope) for modifier in node.modifiers] if node.modifiers else ()
        needed = gate.qubits + sum(counts)
        if len(node.qubits) != needed and (name != "gphase" or len(node.qubits) < needed):
            raise InputError(f"{name!r} acts on {needed} qubit(s) here, not {len(node.qubits)}.")
        rows = scope.broadcast(node.qubits)
        self._afford(gate.size * len(rows))
        operations: list[Operation] = []
        for qubits in rows:
            if needed > 1 and len(set(qubits)) < len(qubits):
                raise InputError(f"{name!r} is given the same qubit twice.")
            start = needed - gate.qubits
            gates = gate.expand(angles, qubits[start:needed])
            if counts:
                gates = self._modified(gates, zip(node.modifiers[::-1], counts[::-1]), qubits[:start], scope)
            operations += gates
        self._spent += len(rows) if gate.depth else len(operations)
        return operations

    def _modified(
        self, gates: Any, inside_out: Iterable[Any], controls: tuple[int, ...], scope: Scope
    ) -> Any:
        for modifier, count in inside_out:
            if count:
                gates = modifiers.controlled(gates, controls[-count:], modifier.modifier.name == "ctrl")
                controls = controls[:-count]
            elif modifier.argument is None:
                gates = modifiers.inverse(gates)
            else:
                gates = modifiers.power(gates, scope.number(modifier.argument), self.spend)
        return gates

    def _define(self, node: ast.QuantumGateDefinition, scope: Scope) -> None:
        name, body, slots = node.name.name, node.body, scope.slots
        formal = [identifier.name for identifier in node.arguments + node.qubits]
        if name in self._defined:
            raise InputError(f"The gate {name!r} is already defined.")
        if len(set(formal)) < len(formal):
            raise InputError(f"The gate {name!r} has two arguments of one name.")
        # A definition that `dumps` wrote stays one gate, unless the program has redefined any other.
        is_ours = name in SPELLED_OUT and self._source.text.startswith(SPELLED_OUT[name], self._source.at)
        if is_ours and all(
            self.gates[other] is GATES[self._source.version].get(other) for other in self._defined
        ):
            self._defined.add(name)
            return
        qubit_names = formal[len(node.arguments) :]
        at, size = self._source.at, self._weigh(body, slots, scope)
        callees = self._callees(body, slots, qubit_names)
        self._source.at = at
        depth = 1 + max((callee.depth for callee in callees.values()), default=0)
        limits.check(depth, limits.NESTING, "gates defined within one another")
        expansions: dict[Any, Sequence[Operation]] = {}
        steps = self._steps(body, slots, callees, qubit_names)

        def expand(angles: tuple[Angle, ...], qubits: tuple[int, ...]) -> Sequence[Operation]:
            if (known := expansions.get((angles, qubits))) is not None:
                self.spend(len(known))
                return known
            values: list[Any] = [angle if angle.terms else angle.offset for angle in angles]
            values += [Register("qubit", (qubit,), True) for qubit in qubits]
            inner = Scope(slots, dict(zip(formal, values)), self.declared.classical, callees)
            done = self._block(body, inner, {}) if steps is None else self._follow(steps, inner, qubits)
            return expansions.setdefault((angles, qubits), done)

        self.gates[name] = Definition(len(node.arguments), len(node.qubits), expand, max(size, 1), depth)
        self._defined.add(name)

    def _steps(
        self, body: list[Any], slots: Sequence[Any], callees: dict[str, Definition], qubits: list[str]
    ) -> list[_Step] | None:
        """A body of sound calls with no modifiers, checked once for all its uses; None for any other."""
        at, steps = self._source.at, []
        listed = [(node, inner, self._source.at) for node, inner in self._inside(body, slots)]
        self._source.at = at
        for node, inner, offset in listed:
            if type(node) is not ast.QuantumGate or node.modifiers or node.duration:
                return None
            gate, places = callees[node.name.name], [qubits.index(str(qubit.name)) for qubit in node.qubits]
            if len(node.arguments) != gate.angles or not gate.qubits == len(places) == len(set(places)):
                return None
            steps.append(_Step(gate, node.arguments, places, inner, offset))
        return steps

    def _follow(self, steps: list[_Step], scope: Scope, qubits: tuple[int, ...]) -> list[Operation]:
        at, operations = self._source.at, list[Operation]()
        for gate, arguments, places, scope.slots, self._source.at in steps:
            angles = tuple(map(scope.angle, arguments)) if arguments else ()
            operations += self.expand(gate, angles, tuple([qubits[place] for place in places]))
        self._source.at = at
        return operations

    def _callees(self, body: list[Any], slots: Sequence[Any], qubits: list[str]) -> dict[str, Definition]:
        """Check a gate's body, and fix what each name in it means now, so that no gate can call itself."""
        callees = {"gphase": GATES[3]["gphase"]}
        for node, inner in self._inside(body, slots):
            if isinstance(node, ast.ForInLoop):
                callees |= self._callees(node.block, inner, qubits)
                continue
            if isinstance(node, ast.QuantumReset) and self._source.version == 2:
                # Qiskit's `initialize` has one. Version 2 has no modifiers, which would need a unitary.
                operands: Sequence[Any] = [node.qubits]
            elif isinstance(node, ast.QuantumGate | ast.QuantumPhase | ast.QuantumBarrier):
                operands = node.qubits
            else:
                raise InputError("A gate's body can hold only gates, barriers and loops.")
            if not all(isinstance(qubit, ast.Identifier) and qubit.name in qubits for qubit in operands):
                raise InputError(f"A gate's body can act only on its own qubits: {', '.join(qubits)}.")
            if isinstance(node, ast.QuantumGate):
                if node.name.name not in self.gates:
                    raise _unknown_gate(node.name.name, self.gates)
                callees[node.name.name] = self.gates[node.name.name]
        return callees


def _binding(node: ast.ConstantDeclaration | ast.AliasStatement, scope: Scope) -> tuple[str, Any]:
    if isinstance(node, ast.AliasStatement):
        return node.target.name, scope.register(node.value)
    return node.identifier.name, scope.converted(node.init_expression, node.type)


def _controls(modifier: ast.QuantumGateModifier, scope: Scope) -> int:
    if not modifier.modifier.name.endswith("ctrl"):
        return 0
    if (count := scope.integer(modifier.argument) if modifier.argument else 1) < 1:
        raise InputError(f"'{modifier.modifier.name}' needs at least one qubit, not {count}.")
    return count


def _unknown_gate(name: str, known: Iterable[str]) -> InputError:
    hint = str(unknown("gate", name, known)).partition(" Choose from")[0]
    return InputError(f"{hint} A gate needs a definition before its use; 'opaque' gives none.")


def _refusal(node: Any) -> str:
    match node:
        case ast.ClassicalDeclaration(type=kind) | ast.IODeclaration(type=kind) if not isinstance(
            kind, ast.BitType
        ):
            written = f"{type(kind).__name__.removesuffix('Type').lower()} {node.identifier.name}"
            return f"A classical variable ('{written}') is not supported. Only bits, inputs and 'const' are."
        case ast.ClassicalAssignment():
            return "Assignment to a classical variable is not supported, except of a measurement."
        case ast.Box():
            return "Timing (a box's duration) is not supported."
        case ast.ExpressionStatement():
            return "An expression is not a statement. A gate needs its qubits."
        case (
            ast.ClassicalDeclaration()
            | ast.IODeclaration()
            | ast.QubitDeclaration()
            | ast.QuantumGateDefinition()
        ):
            return "This must be declared at the top level, outside any block."
    return f"A statement of the kind {type(node).__name__} is not supported here."
