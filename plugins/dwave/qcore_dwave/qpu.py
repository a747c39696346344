"""`dwave.qpu`: the hardware path, with one of D-Wave's solvers as its chip."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import dimod
import networkx as nx
import numpy as np
from dwave.cloud.api import exceptions, models
from dwave.cloud.coders import decode_qp_numpy, encode_problem_as_qp
from dwave.cloud.solver import StructuredSolver
from dwave.system.samplers.dwave_sampler import qpu_graph

from qcore import TooLargeError, UnsupportedError
from qcore.backend import EnergyJob, Reads
from qcore.cloud import (
    Cost,
    Plan,
    RefusedError,
    Remote,
    Result,
    Secret,
    Status,
    Task,
    TransientError,
    fingerprint,
    retrying,
)
from qcore_dwave import PAID_ANNEALER
from qcore_dwave.annealer import ChipAnnealer
from qcore_dwave.problems import Problem
from qcore_dwave.sapi import Connection, refusal

# Where a thermostat starts: single qubits of Advantage_system4.1 freeze out at this temperature.
_TYPICAL_TEMPERATURE = 0.164
# Ocean's timing model gives typical times, and a budget needs a bound.
_MARGIN = 1.1
_STATES: dict[str, Any] = {
    "PENDING": "queued",
    "COMPLETED": "done",
    "FAILED": "failed",
    "CANCELLED": "cancelled",
}


class Solver(StructuredSolver):
    """A QPU's description as a chip. It holds no client, so it can be copied and pickled."""

    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__(None, description)

    def __reduce__(self) -> tuple[Any, ...]:
        return Solver, (self.data.model_dump(),)

    def to_networkx_graph(self) -> nx.Graph:
        topology = self.properties["topology"]
        return qpu_graph(
            topology["type"], topology["shape"], sorted(self.nodes), sorted(self.undirected_edges)
        )


class QPU(Remote, ChipAnnealer):
    """A D-Wave annealer, with Ocean's usual credentials. See `ChipAnnealer` for the other options.

    Args:
        solver: Its name, or the features that it must have. By default the configured or the largest one.
        temperature: Its temperature, if that has been measured. Otherwise a thermostat finds and follows it.
        thermostat: Whether to run one, where the default is not wanted.
        token: This and the remaining options override Ocean's configuration.
    """

    capabilities = PAID_ANNEALER

    def __init__(
        self,
        *,
        solver: str | dict[str, Any] | None = None,
        temperature: float | None = None,
        thermostat: bool | None = None,
        chain_strength: float = 2.0,
        gauges: int = 1,
        seed: int | None = None,
        shots: int | None = None,
        token: str | None = None,
        config_file: str | Path | bool | None = None,
        profile: str | None = None,
        region: str | None = None,
        endpoint: str | None = None,
        request_timeout: float | None = None,
    ) -> None:
        self._token, self._timeout = Secret(token), request_timeout
        self._token_digest = fingerprint(str(token).strip()) if token else None
        if config_file and not isinstance(config_file, bool):
            config_file = str(Path(config_file).resolve())  # `qcore jobs` may open it from another folder.
        given = {"config_file": config_file, "profile": profile, "region": region, "endpoint": endpoint}
        self.address = {name: value for name, value in given.items() if value is not None}
        self.address["solver"] = solver
        chip = Solver(retrying(lambda: self.client.describe()))
        self.address["solver"] = chip.name
        self.capabilities = replace(PAID_ANNEALER, max_qubits=chip.num_active_qubits)
        super().__init__(
            chip,
            temperature=_TYPICAL_TEMPERATURE if temperature is None else temperature,
            thermostat=temperature is None if thermostat is None else thermostat,
            chain_strength=chain_strength,
            gauges=gauges,
            seed=seed,
            shots=shots,
        )

    def connect(self) -> Connection:
        account = Connection(**self.address, token=self._token.reveal(), request_timeout=self._timeout)
        if self._token_digest not in (None, account.token_digest):
            raise RefusedError(
                "This device's token stays in the process that opened it, and no other account may stand in. "
                "Set DWAVE_API_TOKEN to it here."
            )
        self.stay_at(account.endpoint)
        return account

    def plan(self, jobs: Sequence[EnergyJob]) -> Plan:
        programs = [(list(problems), collector) for problems, collector in map(self._program, jobs)]

        def assemble(results: Sequence[Result]) -> list[Reads]:
            answers = map(_sampleset, results)
            for problems, collector in programs:
                for problem in problems:
                    collector.add(problem, next(answers))
            return [collector.reads() for _, collector in programs]

        return Plan([self._task(problem) for problems, _ in programs for problem in problems], assemble)

    def _task(self, problem: Problem) -> Task:
        bqm: Any = problem.bqm
        parameters = problem.parameters
        if missing := parameters.keys() - self.chip.parameters.keys():
            raise UnsupportedError(f"The solver {self.chip.name} does not take {', '.join(sorted(missing))}.")
        qubits = sorted(bqm.variables)
        h, couplers, _ = bqm.to_numpy_vectors(qubits, sort_indices=True)
        content = fingerprint(
            self.endpoint, self.chip.name, np.array(qubits), h, *couplers, json.dumps(parameters)
        )
        seconds = self._microseconds(len(qubits), parameters) / 1e6
        return Task(problem, content, Cost(tasks=1, shots=len(problem.shots), seconds=seconds))

    def _microseconds(self, qubits: int, parameters: dict[str, Any]) -> float:
        return _MARGIN * float(self.chip.estimate_qpu_access_time(qubits, **parameters))

    def _most_reads(self, qubits: int, parameters: dict[str, Any]) -> int:
        setup, first = (self._microseconds(qubits, parameters | {"num_reads": reads}) for reads in (0, 1))
        longest = self.chip.properties["problem_run_duration_range"][1]
        if first > longest:
            raise TooLargeError(f"One read takes {first:,.0f} µs, and the solver allows {longest:,.0f}.")
        return min(self.chip.properties["num_reads_range"][1], int((longest - setup) / (first - setup)))

    def submit(self, task: Task, token: str) -> str:
        bqm, parameters = task.payload.bqm, task.payload.parameters
        job = models.ProblemJob(
            data=encode_problem_as_qp(
                self.chip, dict(bqm.linear), dict(bqm.quadratic), undirected_biases=True
            ),
            params=self.chip.reformat_parameters("ising", parameters, self.chip.properties),
            solver=self.chip.identity,
            type="ising",
            label=_label(token),
        )
        with self.client.problems() as problems:
            (reply,) = problems.submit_problems([job])
        if isinstance(reply, models.ProblemSubmitError):
            raise refusal(reply.error_code, reply.error_msg)
        if "solver is offline" in (reason := _status(reply).reason).lower():
            raise RefusedError(f"{self.chip.name}: {reason.rstrip('.')}. Try later, or give another solver=.")
        return reply.id

    def find(self, token: str) -> str | None:
        with self.client.problems() as problems:
            listed = problems.list_problems(label=_label(token))
        return next((problem.id for problem in listed if problem.label == _label(token)), None)

    def poll(self, task_id: str) -> Status:
        with self.client.problems() as problems:
            listed = problems.get_problem_statuses([task_id])
        if not listed:
            # It may be too new, or another token's. Called failed, it would be paid for twice.
            raise TransientError(
                f"D-Wave does not list the problem {task_id}. Use the token that submitted it or, "
                f"if it has expired, `qcore jobs abandon {task_id}`."
            )
        return _status(listed[0])

    def fetch(self, task_id: str) -> Result:
        with self.client.problems() as problems:
            # Ocean's `get_problem_answer` insists on counts, which a raw answer may lack.
            problems.session.set_accept("application/vnd.dwave.sapi.problem-answer+json", ask_version="3.0.0")
            encoded = problems.session.get(f"{task_id}/answer").json()["answer"]
        answer = decode_qp_numpy({"type": "ising", "answer": encoded})
        return {
            "qubits": answer["active_variables"],
            "bits": np.packbits(answer["solutions"][:, answer["active_variables"]] > 0, axis=1),
            "counts": answer.get("num_occurrences", np.ones(len(answer["energies"]), np.int32)),
            "seconds": np.array(answer["timing"].get("qpu_access_time", np.nan) / 1e6),
        }

    def cancel(self, task_id: str) -> None:
        with self.client.problems() as problems, suppress(exceptions.ResourceConflictError):  # It has ended.
            problems.cancel_problem(task_id)

    def billed(self, task: Task, result: Result) -> Cost:
        seconds = result["seconds"].item()
        return task.cost if np.isnan(seconds) else task.cost._replace(seconds=seconds)


def _label(token: str) -> str:
    return f"qcore-{token}"


def _status(problem: models.ProblemInitialStatus) -> Status:
    return Status(_STATES.get(problem.status.value, "running"), getattr(problem, "error_message", None) or "")


def _sampleset(result: Result) -> dimod.SampleSet:
    spins = 2 * np.unpackbits(result["bits"], axis=1, count=len(result["qubits"])).view(np.int8) - 1
    return dimod.SampleSet.from_samples(
        (spins, result["qubits"].tolist()), dimod.SPIN, np.zeros(len(spins)), num_occurrences=result["counts"]
    )
