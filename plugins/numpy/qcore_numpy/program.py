"""A program: one blueprint's tables, and the running of them on a batch."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from qcore import checks
from qcore_numpy import workspaces
from qcore_numpy.kernels.crew import crew
from qcore_numpy.kernels.lanes import VECTOR_BYTES
from qcore_numpy.kernels.sweep import backward, forward
from qcore_numpy.kernels.tables import NONE, Sizes
from qcore_numpy.planning.assembly import Assembly
from qcore_numpy.planning.blueprint import Blueprint
from qcore_numpy.planning.pools import Pools
from qcore_numpy.planning.trajectories import NOTES

Values = Mapping[str, np.ndarray]
Gradients = dict[str, np.ndarray]
Backward = Callable[[np.ndarray], tuple[np.ndarray, Gradients]]
"""From the output's cotangent to the gradients of the source and of the values."""

# A batch whose states exceed this many bytes goes in parts, which the way back computes again.
_KEPT_STATES, _STREAMED_STATES = 2**27, 2**24
# One call passes over at most this many vectors, about a second's worth, so that Ctrl-C gets through.
_LONGEST_CALL = 2**30
# Below this many vectors, calling the helpers costs more than it gains. Sharing one state costs the most,
# as half of it crosses between cores at every stage.
_WORTH_SHARING, _WORTH_SPLITTING = 60_000, 600_000
# A workspace of up to this many bytes is taken to stay in the cache.
_CACHED = 2**21
# A constant circuit of more steps than this is likely to run once, and stages take long to plan.
_LONG_CIRCUIT = 3000

_NO_VALUES = np.zeros((1, 0))


class Setting(NamedTuple):
    """What a plan may rely on, besides its circuit and readout."""

    shared: tuple[tuple[str, int], ...]
    """The name and size of each parameter that all rows share."""
    by_row: tuple[tuple[str, int], ...]
    loaded_by_row: frozenset[str]
    """The parameters that hold different amplitudes for each row."""
    trained: frozenset[str]
    rows: int
    """About how many rows it will be given."""
    dtype: np.dtype

    @property
    def lanes(self) -> int:
        return VECTOR_BYTES // self.dtype.itemsize

    @property
    def max_gain(self) -> float:
        """How far the way back may magnify rounding errors by undoing noise, before it needs a checkpoint."""
        return 1e3 if self.dtype == np.float64 else 8.0


class _Extent(NamedTuple):
    sizes: Sizes
    workspace_bytes: int
    workers: int


# What a call's rows start from: the source, the values that they share, and their own.
_Inputs: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]
# What the way back starts from: the extent, the frames and the workspace.
_Trace: TypeAlias = tuple[_Extent, np.ndarray, np.ndarray]


class Program:
    """Takes a `source` state, stored with the given strides, through a blueprint."""

    def __init__(
        self, blueprint: Blueprint, setting: Setting, source: Mapping[int, int], trains_source: bool
    ) -> None:
        what = f"A {'mixed' if blueprint.mixed else 'pure'} state of {blueprint.whole.peak} qubits"
        checks.fits_memory((4 if setting.trained else 2) * setting.dtype.itemsize << blueprint.bits, what)
        self._dtype, self._outputs, self._source_size = (
            setting.dtype,
            blueprint.reading.size,
            1 << len(source),
        )
        self._source_gradients = self._source_size if trains_source else 0
        self._wide = _is_wide(blueprint, setting)
        self._group = 1 if self._wide else setting.lanes
        self._shared, self._by_row = _columns(setting.shared), _columns(setting.by_row)
        self._trained = [
            (name, by_row, at)
            for by_row, columns in enumerate((self._shared, self._by_row))
            for name, at in columns.items()
            if name in setting.trained
        ]
        trains_rows = not setting.trained.isdisjoint(self._by_row)
        self._row_gradients = sum(size for _, size in setting.by_row) if trains_rows else 0
        pools = Pools(self._shared, self._by_row, setting.trained)
        self._assembly = Assembly(blueprint, pools, source, setting.lanes, self._wide, trains_source)
        self._tables = self._assembly.tables
        self._seed = self._by_row[NOTES.name].start if blueprint.draws else NONE
        self.trains = trains_source or bool(self._tables.factors["trained"].any())
        self._work = blueprint.cost * self._group // setting.lanes + 20 * len(self._tables.factors) + 200
        self._extents: dict[tuple[int, bool], _Extent] = {}
        self._streamed_rows, self._kept_rows = self._rows_that_fit(False), self._rows_that_fit(True)
        checks.fits_memory(self._extent(1, self.trains).workspace_bytes, what)

    def __call__(self, source: np.ndarray, values: Values, rows: int) -> tuple[np.ndarray, Backward]:
        """The output, with shape (rows, columns), and the way back."""
        inputs, traces = self._inputs(source, values), []
        if self.trains and rows <= self._kept_rows:
            output, trace = self._forward(inputs, rows, keeps=True)
            traces.append(trace)
        elif rows <= self._streamed_rows:
            output = self._forward(inputs, rows, keeps=False)[0]
        else:
            parts = _parts(inputs, rows, self._streamed_rows)
            output = np.concatenate([self._forward(part, count, False)[0] for _, part, count in parts])
        return output, partial(self._way_back, inputs, traces)

    def draw(self, source: np.ndarray, values: Values, rows: int) -> tuple[np.ndarray, Mapping[int, int]]:
        """Each row's notes after its trajectory, and each bit's place in their witness."""
        *_, by_row = inputs = self._inputs(source, values)
        for _, part, count in _parts(inputs, rows, self._streamed_rows):
            self._forward(part, count, keeps=False)
        return by_row[:, self._by_row[NOTES.name]], self._assembly.places

    def _inputs(self, source: np.ndarray, values: Values) -> _Inputs:
        source = np.ascontiguousarray(source, self._dtype)
        return source, _joined(values, self._shared), _joined(values, self._by_row)

    def _forward(self, inputs: _Inputs, rows: int, keeps: bool) -> tuple[np.ndarray, _Trace]:
        sizes, size, workers = extent = self._extents.get((rows, keeps)) or self._extent(rows, keeps)
        workspace, frames = workspaces.borrow(size, self._dtype), self._assembly.frames.copy()
        output = np.empty((rows, sizes.copies * sizes.outputs))
        output.fill(0.0)  # Adding to an untouched page of np.zeros faults twice, and stalls the other cores.
        arguments = (self._tables, sizes, frames, workspace, *inputs, output)
        crew.run(forward, self._dtype, workers, *arguments, phases=len(frames))
        if not keeps:
            workspaces.give_back(workspace)
        if sizes.copies > 1:
            output = output.reshape(rows, sizes.copies, -1).sum(axis=1)
        return output, (extent, frames, workspace)

    def _way_back(
        self, inputs: _Inputs, traces: list[_Trace], cotangent: np.ndarray
    ) -> tuple[np.ndarray, Gradients]:
        """The way back uses up its trace, so a second one computes the way forward again."""
        cotangent, rows = np.ascontiguousarray(cotangent, np.float64), len(cotangent)
        of_source = np.zeros((rows, self._source_gradients), self._dtype)
        of_values = of_shared, of_rows = np.zeros(inputs[1].shape), np.zeros((rows, self._row_gradients))
        if traces:
            self._backward(traces.pop(), of_source, *inputs[1:], cotangent, of_shared, of_rows)
        elif self.trains:
            for at, part, count in _parts(inputs, rows, self._kept_rows):
                trace = self._forward(part, count, keeps=True)[1]
                self._backward(trace, of_source[at], *part[1:], cotangent[at], of_shared, of_rows[at])
        return of_source, {name: of_values[by_row][:, at] for name, by_row, at in self._trained}

    def _backward(self, trace: _Trace, *arrays: np.ndarray) -> None:
        (sizes, _, workers), frames, workspace = trace
        arguments = (self._tables, sizes, frames, workspace, *arrays)
        crew.run(backward, self._dtype, workers, *arguments, phases=len(frames))
        workspaces.give_back(workspace)

    def _rows_that_fit(self, keeps: bool) -> int:
        fewer, more = (self._extent(groups * self._group, keeps) for groups in (crew.size, crew.size + 1))
        copied = 8 * (self._assembly.copies - 1) * self._outputs
        each = max(1, more.workspace_bytes - fewer.workspace_bytes + copied)
        groups = min((_KEPT_STATES if keeps else _STREAMED_STATES) // each, _LONGEST_CALL // self._work)
        return self._group * max(groups, 1 if self._wide else 8)

    def _extent(self, rows: int, keeps: bool) -> _Extent:
        assembly, groups, by_group = self._assembly, -(-rows // self._group), keeps or self._wide
        tasks = groups * int(self._tables.stages["tiles"].max())
        is_worthwhile = groups * self._work > (_WORTH_SHARING if groups > 1 else _WORTH_SPLITTING)
        workers = min(crew.size, tasks) if is_worthwhile else 1
        states, adjoints = groups if by_group else workers, keeps * (groups if self._wide else workers)
        *starts, end = workspaces.divide(assembly, workers, states, adjoints, keeps * groups)
        extent = (rows, groups, self._group, assembly.copies, self._outputs, self._source_size)
        room = (assembly.state_size, assembly.slots, assembly.scratch_size)
        streams = keeps and not self._wide and workers <= 2 and end * VECTOR_BYTES > _CACHED
        sizes = Sizes(*extent, *room, int(by_group), int(keeps), int(streams), self._seed, *starts)
        if len(self._extents) > 64:
            self._extents.clear()
        return self._extents.setdefault((rows, keeps), _Extent(sizes, end * VECTOR_BYTES, workers))


def _is_wide(blueprint: Blueprint, setting: Setting) -> bool:
    """One state goes across the lanes if a tile would outgrow the cache, or rows are too few."""
    bits, groups = blueprint.bits, setting.rows / setting.lanes
    if not setting.shared and not setting.by_row and len(blueprint.whole.stages[0].steps) > _LONG_CIRCUIT:
        return bits > 13
    # Dense matrices do so much arithmetic that filling the lanes repays the stages sooner.
    bits += 4 * blueprint.whole.matrix_cost > 3 * blueprint.whole.cost
    return bits > 13 or (bits > 9 and groups <= 2.0 ** (bits - 13))


def _parts(inputs: _Inputs, rows: int, size: int) -> Iterator[tuple[slice, _Inputs, int]]:
    """Each span of at most `size` rows, with its inputs and its length."""
    source, shared, by_row = inputs
    for start in range(0, rows, size):
        at = slice(start, start + size)
        yield at, (source[at] if len(source) > 1 else source, shared, by_row[at]), min(size, rows - start)


def _columns(sizes: tuple[tuple[str, int], ...]) -> dict[str, slice]:
    ends = itertools.accumulate(size for _, size in sizes)
    return {name: slice(end - size, end) for (name, size), end in zip(sizes, ends)}


def _joined(values: Values, names: Mapping[str, slice]) -> np.ndarray:
    if len(names) == 1:
        (name,) = names
        return np.ascontiguousarray(values[name], np.float64)
    return np.concatenate([values[name] for name in names], axis=1) if names else _NO_VALUES
