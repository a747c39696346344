"""The bounds for one circuit and observable, and how they fall with width."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import qcore
from qcore import templates
from qcore.bounds import AssumptionError, Bounds, gradient_bounds
from qcore.data import Hamiltonian, load_ansatz, load_hamiltonian, parse_hamiltonian
from qcore.runs import Context, Outcome

from . import report
from .options import Options

MAX_GATES = 5_000_000
_WIDTHS = (2, 4, 6, 8, 12, 16, 24, 32, 48, 64)


def run(options: Options, context: Context) -> Outcome:
    """Bound the chosen observable, then a local and a global one at each width."""
    given = _given(options, context.data)
    if options.circuit:
        circuit = load_ansatz(options.circuit)
    else:
        needed = given.width if given else 1
        options = _completed(options, needed if context.data else max(12, needed))
        circuit = _template(options, options.qubits or needed)
    study = _Study(circuit, options, context.seed)
    if given:
        found = study.bounds(circuit, given.observable)
    else:
        found = study.parity(circuit.width, circuit.width if options.observable == "global" else 1)
    print(found.verdict(), file=sys.stderr)

    metrics, blocks = found.summary(), report.findings(found)
    if len(found.terms) == 1:
        metrics |= {
            name: getattr(found.terms[0], name) for name in ("mean_cone", "smallest_cone_seen", "omega")
        }
    if options.sweep:
        try:
            curves = study.curves()
        except AssumptionError as error:  # On qubits that the chosen observable does not reach.
            blocks.append(report.no_widths(error))
        else:
            metrics["widths"] = {
                name: [{"qubits": width, **each.summary()} for width, each in curve.items()]
                for name, curve in curves.items()
            }
            blocks += report.widths(curves, of_observable=bool(options.circuit))
    return Outcome(metrics, report=blocks, options=options)


class _Study:
    """One circuit and input, and the template's narrower versions."""

    def __init__(self, circuit: qcore.Circuit, options: Options, seed: int) -> None:
        self._circuit, self._options, self._seed = circuit, options, seed
        self._parities: dict[tuple[int, int], Bounds] = {}
        vectors = np.reshape(options.state, (-1, 3))
        if len(vectors) not in (1, circuit.width):
            raise qcore.InputError(f"--state has {len(vectors)} Bloch vectors, for {circuit.width} qubits.")
        self._vectors = np.broadcast_to(vectors, (circuit.width, 3))

    def bounds(self, circuit: qcore.Circuit, observable: qcore.PauliSum) -> Bounds:
        state = None if self._options.state == (0, 0, 1) else self._vectors[: circuit.width]
        return gradient_bounds(circuit, observable, draws=self._options.draws, state=state, seed=self._seed)

    def parity(self, width: int, measured: int) -> Bounds:
        """For Z on the first `measured` qubits. A file's circuit keeps its own width."""
        if self._options.circuit:
            width = self._circuit.width
        if (width, measured) not in self._parities:
            circuit = self._circuit if width == self._circuit.width else _template(self._options, width)
            observable = qcore.PauliSum.from_labels({"Z" * measured: 1})
            self._parities[width, measured] = self.bounds(circuit, observable)
        return self._parities[width, measured]

    def curves(self) -> dict[str, dict[int, Bounds]]:
        widths = [width for width in _WIDTHS if width < self._circuit.width] + [self._circuit.width]
        return {
            "local": {width: self.parity(width, 1) for width in widths},
            "global": {width: self.parity(width, width) for width in widths},
        }


def _given(options: Options, data: Path | None) -> Hamiltonian | None:
    if data and options.observable:
        raise qcore.InputError("Give the observable either as --data or as --observable.")
    if data:
        return load_hamiltonian(data, reverse=options.reverse_labels)
    if options.observable is None or options.observable in ("local", "global"):
        return None
    return parse_hamiltonian(options.observable, reverse=options.reverse_labels, origin="--observable")


def _completed(options: Options, width: int) -> Options:
    return replace(
        options,
        qubits=options.qubits or width,
        depth=2 if options.depth is None else options.depth,
        template=options.template or "efficient-su2",
        entangler=options.entangler or (None if options.template == "brickwork" else "pairwise"),
    )


def _template(options: Options, width: int) -> qcore.GateCircuit:
    depth, entangler = options.depth or 0, options.entangler or "pairwise"
    gates = (depth + 1) * width * (3 + (width // 2 if entangler == "full" else 1))
    if gates > MAX_GATES:
        raise qcore.TooLargeError(
            f"The circuit would have about {gates:,} gates; the limit is {MAX_GATES:,}."
        )
    if options.template == "efficient-su2":
        return templates.efficient_su2(qcore.Parameter("w", (depth + 1, width, 2)), entangler)
    if not depth:
        raise qcore.InputError(f"{options.template} needs a --depth of at least 1.")
    weights = qcore.Parameter("w", (depth, width, 3))
    if options.template == "layered":
        return templates.layered(weights, entangler=entangler)
    return templates.brickwork(weights)
