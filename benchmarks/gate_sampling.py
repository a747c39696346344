"""How close gate devices come to the Boltzmann distribution of dense 6-variable models, and at what cost."""

import sys
import time

import numpy as np

SHOTS, BETAS, MODELS = 10_000, (0.3, 1.0, 3.0), 4


def report(name: str) -> None:
    """Print the device's worst total variation from enumeration, and its median time."""
    import qcore
    from qcore.backend import to_numbers

    device, rng = qcore.device(name, seed=0), np.random.default_rng(2024)
    distances, seconds = [], []
    for beta in BETAS * MODELS:
        model = qcore.EnergyModel.from_ising(rng.normal(size=6), np.triu(rng.normal(size=(6, 6)), 1))
        start = time.process_time()
        samples = device.sample(model, shots=SHOTS, beta=beta)
        seconds.append(time.process_time() - start)
        frequencies = np.bincount(to_numbers(samples.bits), minlength=64) / SHOTS
        distances.append(np.abs(frequencies - model.enumerate(beta).probabilities).sum() / 2)
    print(
        f"{name}: total variation at most {max(distances):.3f}; median {np.median(seconds):.2f} CPU seconds"
    )


if __name__ == "__main__":
    for device_name in sys.argv[1:] or ("cirq", "qsim", "braket.local"):
        report(device_name)
