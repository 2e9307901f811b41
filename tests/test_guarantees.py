"""Every method against brute force, on awkward models."""

import tempfile

import nasty
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


@given(st.integers(0, 2**32))
@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_bounds_hold_on_drawn_models(both_paths, seed):
    with tempfile.TemporaryDirectory() as folder:
        nasty.check(seed, folder)


@pytest.mark.parametrize("seed", [500, 504, 5359, 13275, 15189, 52844])
def test_a_loop_that_loses_less_than_rounding_is_still_bounded(seed, tmp_path):
    nasty.check(seed, tmp_path)


@pytest.mark.parametrize("seed", [3780, 4449, 6229, 16833, 74488])
def test_huge_rewards_that_cancel_limit_the_bound_but_converge(seed, tmp_path):
    nasty.check(seed, tmp_path)
