"""A new process that finds its kernels on disk."""

import os
import subprocess
import sys

SCRIPT = """import sys, numpy, qcore
from qcore.backend import Expectations, Job
device, t = qcore.device("numpy", seed=1), qcore.Parameter("t")
circuit = qcore.GateCircuit(2).ry(t, 0).cx(0, 1).snapshot()
values = {"t": numpy.ones((1, 1))}
job = Job(circuit=circuit, readout=Expectations((qcore.Z(1),)), values=values, rows=1, shots=None)
gradient = device.differentiate(job, ["t"])[1](numpy.ones((1, 1)))["t"]
assert abs(gradient.item() + numpy.sin(1)) < 1e-12
assert set(device.sample(circuit, {"t": 1}).counts()) == {"00", "11"}
model = qcore.EnergyModel.from_ising([1.0] * 40, {(i, i + 1): -1.0 for i in range(39)})
assert device.minimize(model, shots=8).energies.min() == -79
assert device.sample(model, shots=8).spins.mean() < 0
print("numba.np.arraymath" in sys.modules)  # Which imports SciPy."""


def test_cached_kernels_load_without_numbas_library():
    *_, second = (subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) for _ in range(2))
    assert second == "False\n"


def test_a_truncated_cache_is_written_anew(tmp_path):
    script = (
        "import numpy; from qcore_numpy.kernels import jit, shifts\n"
        "jit.call(shifts.linger, None, numpy.zeros(16, numpy.int64), 1, 0)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    for pattern, length in ("*.nbi", 0), ("*.nbc", 100):
        (file,) = tmp_path.rglob(pattern)
        os.truncate(file, length)
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        assert file.stat().st_size > length
