"""The benchmark runs, and gives no figures when the wrong thing arrives."""

import pytest

from scripts.benchmark import inputs
from scripts.benchmark.arrivals import check_same
from scripts.benchmark.bench import Bench
from scripts.benchmark.cases import CASES
from scripts.benchmark.failure import Failed


def test_a_case_gives_a_table_only_if_the_right_bytes_arrive(tmp_path):
    bench = Bench(tmp_path, "throttle", scale=0.005)
    measure = CASES[bench.case].measure
    assert "| inbound reaches " in str(measure(bench))

    (path,) = tmp_path.glob(f"inputs/*/files/{inputs.slip_name(0)}")
    path.write_bytes(inputs.slip(0))  # a good payslip, and not the one that is expected
    with pytest.raises(Failed, match="The stand-in: 1 missing, 1 wrong or repeated"):
        measure(bench)


@pytest.mark.parametrize(
    "found",
    [["a 1"], ["a 1", "b 2", "b 2"], ["a 2", "b 1"]],
    ids=["lost", "twice", "wrong worker"],
)
def test_the_check_fails(found):
    with pytest.raises(Failed):
        check_same("The stand-in", ["a 1", "b 2"], found)
