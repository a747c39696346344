"""Energy models on the native engine: Gibbs sweeps, parallel tempering and simulated annealing."""

import math
from typing import NamedTuple

import numpy as np

from qcore import checks
from qcore.backend import EnergyJob
from qcore_numpy import workspaces
from qcore_numpy.kernels import graphs
from qcore_numpy.kernels.crew import crew
from qcore_numpy.kernels.flips import run_singly
from qcore_numpy.kernels.graphs import BUNDLES, LISTS, MATRIX, TABLES, Graph
from qcore_numpy.kernels.jit import call
from qcore_numpy.kernels.ladders import run_ladders
from qcore_numpy.kernels.lanes import VECTOR_BYTES
from qcore_numpy.kernels.pairs import HAS_PERMUTATIONS, PAIR_BYTES
from qcore_numpy.kernels.spins import Schedule, run_chains
from qcore_numpy.kernels.tables import GAP
from qcore_numpy.planning.temperatures import Scales, cooling, equilibrating

# Single precision serves while its rounding moves no local field by more than this share of the temperature.
_SAMPLING_ROUNDING, _ANNEALING_ROUNDING, _SINGLE_EPSILON = 1e-4, 1e-2, 2.0**-23
# In nanoseconds. Calls are kept short so that Ctrl-C gets through.
_WORTH_SHARING, _LONGEST_CALL = 15_000, 10**9

_WRITERS = {LISTS: graphs.compress, BUNDLES: graphs.compress, MATRIX: graphs.expand, TABLES: graphs.tabulate}


class _Method(NamedTuple):
    """A way to run chains, on a graph in some `form`."""

    form: int
    width: int
    """How many vectors hold a spin: one, or a pair. With 0, a chain's spins lie across the lanes."""
    chains: int
    """How many a task takes: one for each lane, or one in all."""
    nanoseconds: float
    """About how long a task takes for each sweep of one rung."""
    vectors: float = 0
    """The size of a model's matrix or tables, which must be written first."""

    def cost(self, job: EnergyJob, sweeps: int) -> float:
        """Nanoseconds on two cores, however many there are, since each method gives different reads."""
        turns = math.ceil(job.rows * job.shots / self.chains / 2)
        return turns * sweeps * self.nanoseconds + 15 * len(job.couplings) * self.vectors


def anneal(job: EnergyJob, rng: np.random.Generator) -> np.ndarray:
    """Bits of shape (rows, shots, spins). Every shot is a chain of its own."""
    unit = max(np.abs(job.h).max(), np.abs(job.couplings).max(initial=0)) or 1.0
    edges = np.ascontiguousarray(job.edges, np.int64)
    couplings, fields = np.ascontiguousarray(job.couplings / unit), np.ascontiguousarray(job.h / unit)
    totals = np.zeros((3, len(couplings), job.size))
    call(graphs.strengths, None, edges, couplings, totals)
    scales = Scales(np.abs(fields), totals[0], totals[1], totals[2])
    schedule = cooling(job, scales) if job.beta is None else equilibrating(job, job.beta * unit, scales)

    decisive = (schedule.knots[:, 1:2] * (scales.fields + scales.sums)).max()
    tolerance = _ANNEALING_ROUNDING if job.beta is None else _SAMPLING_ROUNDING
    dtype = np.dtype(np.float32 if decisive * _SINGLE_EPSILON < tolerance else np.float64)
    rungs = schedule.ladder.shape[1]
    sweeps = sum(schedule.sweeps.tolist()) * rungs
    method = min(_methods(job, dtype, rungs), key=lambda method: method.cost(job, sweeps))

    bits = _starts(job, rng)
    # Seeds belong to chains, so no result depends on how threads share them out.
    seed_bytes = (4 * method.width or 2) * VECTOR_BYTES // method.chains
    seeds = rng.bit_generator.random_raw((job.rows, job.shots, seed_bytes // 8)).view(dtype)
    _run(method, _graph(method.form, edges, couplings, fields, dtype), schedule, seeds, bits)
    return bits


def energies(h: np.ndarray, edges: np.ndarray, couplings: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The energy of each read. BLAS does not serve: its threads spin on, and slow the next call's chains."""
    found = np.empty(bits.shape[:2])
    workspace = workspaces.borrow((bits.shape[2] + 2) * PAIR_BYTES, found.dtype)
    model = np.ascontiguousarray(edges, np.int64), np.ascontiguousarray(couplings), np.ascontiguousarray(h)
    call(graphs.evaluate, None, *model, np.ascontiguousarray(bits, np.int8), workspace, found)
    workspaces.give_back(workspace)
    return found


def _methods(job: EnergyJob, dtype: np.dtype, rungs: int) -> list[_Method]:
    """The methods that can answer `job`, with times measured on Zen 5."""
    count, degree, lanes = job.size, job.edges.size / job.size, VECTOR_BYTES // dtype.itemsize
    methods = [
        _Method(LISTS, 1, lanes, count * (2 + 0.28 * degree)),
        _Method(LISTS, 2, 2 * lanes, count * (3 + 0.32 * degree)),
    ]
    if HAS_PERMUTATIONS and dtype.itemsize == 4 and len(job.couplings) == 1:
        tables = count * count / math.log2(lanes)
        methods.append(_Method(TABLES, 1, lanes, 7 * count + 0.9 * _reading(tables), tables))
        methods.append(_Method(TABLES, 2, 2 * lanes, 10 * count + _reading(tables), tables))
    if job.beta is None:
        # About one update in eight is a flip, and reads a row.
        matrix = count * count / lanes
        methods.append(_Method(BUNDLES, 0, 1, count * (0.9 + 0.045 * degree)))
        methods.append(_Method(MATRIX, 0, 1, 1.3 * count + _reading(matrix) / 8, matrix))
    elif rungs > 1:
        # One chain's rungs can share a sweep, and then exchange one by one.
        roomy = [method for method in methods if method.chains >= rungs]
        methods += [method._replace(chains=1, nanoseconds=method.nanoseconds / rungs + 4) for method in roomy]
    return methods


def _reading(vectors: float) -> float:
    """Nanoseconds to go through so many vectors, which slows as they outgrow each cache."""
    size = vectors * VECTOR_BYTES
    return vectors * (0.33 if size < 2**20 else 0.7 if size < 2**24 else 1.2)


def _starts(job: EnergyJob, rng: np.random.Generator) -> np.ndarray:
    if job.initial is not None:
        return np.array(job.initial, np.int8, order="C")
    count = job.h.size * job.shots
    octets = rng.bit_generator.random_raw(-(-count // 64)).view(np.uint8)
    return np.unpackbits(octets, count=count).view(np.int8).reshape(job.rows, job.shots, job.size)


def _graph(form: int, edges: np.ndarray, couplings: np.ndarray, fields: np.ndarray, dtype: np.dtype) -> Graph:
    count, lanes = fields.shape[1], VECTOR_BYTES // dtype.itemsize
    if form in (LISTS, BUNDLES):
        size = edges.size + (form == BUNDLES) * graphs.BUNDLE * count
        starts, neighbours = np.zeros(2 * count + 1, np.int64), np.empty(size, np.int32)
        weights = np.zeros((len(couplings), size), dtype)
    else:
        width = lanes * math.ceil(count / (lanes if form == MATRIX else math.log2(lanes)))
        starts, neighbours = np.arange(0, width * count + 1, width, dtype=np.int64), np.empty(0, np.int32)
        size = len(couplings) * count * width
        checks.fits_memory(size * dtype.itemsize, f"A model of {count} spins")
        block = np.zeros(size + lanes, dtype)
        aligned = -block.ctypes.data % VECTOR_BYTES // dtype.itemsize
        weights = block[aligned : aligned + size].reshape(len(couplings), -1)
    graph = Graph(form, starts, neighbours, weights, fields)
    call(_WRITERS[form], dtype, edges, couplings, graph)
    return graph


def _run(method: _Method, graph: Graph, schedule: Schedule, seeds: np.ndarray, bits: np.ndarray) -> None:
    (rows, shots, count), dtype, rungs = bits.shape, seeds.dtype, schedule.ladder.shape[1]
    work = sum(schedule.sweeps.tolist()) * rungs * math.ceil(method.nanoseconds)
    most = method.chains * max(4 * crew.size, _LONGEST_CALL // max(work, 1))
    if rows * shots > most:
        for row in range(0, rows, step := max(1, most // shots)):
            chosen = slice(row, row + step)
            weights = graph.weights[chosen] if len(graph.weights) > 1 else graph.weights
            some = graph._replace(weights=weights, fields=graph.fields[chosen])
            timed = schedule._replace(knots=schedule.knots[chosen], ladder=schedule.ladder[chosen])
            for shot in range(0, shots, most):
                part = chosen, slice(shot, shot + most)
                _run(method, some, timed, seeds[part], bits[part])
        return
    tasks = -(-rows * shots // method.chains)
    workers = min(crew.size, tasks) if tasks * work > _WORTH_SHARING else 1
    if not method.width:
        room = GAP + 3 * count + graphs.SPARE_SPINS
    else:
        own_weights = len(graph.neighbours) * (len(graph.weights) > 1 and shots % method.chains > 0)
        room = GAP + count * (rungs + 1) + method.width * (7 + 2 * rungs + count + own_weights)
    checks.fits_memory(workers * room * VECTOR_BYTES, f"A model of {count} spins")
    workspace = workspaces.borrow(workers * room * VECTOR_BYTES, dtype)
    arguments = graph, schedule, seeds.reshape(rows * shots, -1), workspace, room, bits
    if not method.width:
        crew.run(run_singly, dtype, workers, *arguments)
    else:
        kernel, pairing = run_chains if method.chains > 1 else run_ladders, method.width == 2 or None
        crew.run(kernel, (dtype, pairing), workers, *arguments, pairing)
    workspaces.give_back(workspace)
