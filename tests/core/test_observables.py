import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import qcore
from qcore import Diagonal, I, PauliSum, X, Y, Z
from qcore.circuits.matrices import pauli

D, E, H = Diagonal([1, 2, 3, 5], [1, 0]), Diagonal([2, 7]), 0.5 * X(0) + Z(0) @ Z(1) - 1


def dense(observable):
    return PauliSum.of(observable).matrix(2)


def test_products_follow_the_matrices():
    for a, b in itertools.product([X(0), Y(0), Z(0), I(0), 2 * X(0) @ Y(1) - Z(1) + 3], repeat=2):
        assert_allclose((a @ b).matrix(2), a.matrix(2) @ b.matrix(2))
    assert X(0) @ Y(0) == 1j * Z(0)


def test_sums_collect_and_cancel():
    assert sum([Z(0), X(1), Z(0)]) - X(1) == np.float64(2) * Z(0)
    assert PauliSum.from_labels({"XIZ": 0.5, "III": 1}) == 1 + X(0) @ Z(2) / 2
    assert repr(0.5 * Z(0) @ X(1) - 3) == "0.5 * Z(0) @ X(1) - 3"


def test_qubit_zero_is_the_most_significant():
    assert_allclose(Z(0).matrix(2), np.diag([1, 1, -1, -1]))


def test_a_diagonal_equals_its_pauli_form():
    values = np.random.default_rng(0).normal(size=32)
    assert_allclose(Diagonal(values).paulis().matrix(5), np.diag(values), atol=1e-14)
    assert_allclose(Diagonal([1, 2, 3, 4], [1, 0]).paulis().matrix(2), np.diag([1, 3, 2, 4]))


@pytest.mark.parametrize("observable", [Z(0), H, D])
@pytest.mark.parametrize("power", [0, 1, 2, 5])
def test_powers(observable, power):
    expected = np.linalg.matrix_power(dense(observable), power)
    assert_allclose(dense(observable**power), expected, atol=1e-9)


@pytest.mark.parametrize("other", [2, np.float32(2), D, E, H], ids=repr)
def test_arithmetic_with_a_diagonal(other):
    a, b = dense(D), dense(other)
    found = [D + other, other + D, D - other, other - D, D * other, other * D]
    for observable, expected in zip(found, [a + b, b + a, a - b, b - a, a @ b, b @ a]):
        assert_allclose(dense(observable), expected, atol=1e-12)


def test_a_scaled_diagonal_stays_a_table():
    assert Diagonal([-0.5, 0, 0.5, 1.5], [1, 0]) == 2 * D / 4 - 1


@pytest.mark.parametrize("bad", [lambda: Z(0) ** -1, lambda: D**0.5, lambda: D / 0, lambda: D * "2"])
def test_refusals(bad):
    with pytest.raises(qcore.InputError):
        bad()


def test_a_shared_pauli_matrix_cannot_be_changed():
    with pytest.raises(ValueError, match="read-only"):
        pauli("XZ")[0, 0] = 1
