# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the benchmarks plan, and the verdicts that they draw from their figures."""

from xml.etree import ElementTree

import pytest

from tests.bench import demo, plot, results
from tests.bench.measure import Round
from tests.bench.memory import bytes_outside_drivers
from tests.bench.report import markdown
from tests.bench.results import Record
from tests.bench.rig import Shape
from tests.bench.rows import GROUPS, ROWS
from tests.bench.suite import VARIANT_CHOICES, plan
from tests.bench.usage import Usage
from tests.bench.verdicts import by_conditions, deviation, verdicts
from tests.fabric.harness import FabricError

CARD = dict(rx_packets=10, doorbells=1, interrupts_0=2, interrupts_1=3, rx_events_delayed=0)
EVEN = [25, 25, 25, 25]


def figures(sender, receiver):
    hosts = {"sender": Usage(sender, 0, CARD), "receiver": Usage(receiver, 0, CARD)}
    return Round(100, 1.0, 0, hosts).figures()


def record(experiment, variant, *rounds, timing="prompt"):
    """Each round gives the instructions of the sender's vCPUs and of the receiver's."""
    each = [figures(*instructions) for instructions in rounds]
    samples = {name: [one[name] for one in each] for name in each[0]}
    return Record("6.12", timing, experiment, variant, "", 1, samples)


def keyed(*records):
    return {each.key: each for each in records}


def judge(*records):
    (measured,) = by_conditions(keyed(*records)).values()
    return verdicts(measured)


TCP_BASELINES = [
    record("tcp", "stock", ([60], [400])),
    record("tcp", "tuned", ([62], [360])),
    record("tcp", "rps", ([65], [500])),
    record("tcp", "changed", ([10], [200])),
]


def test_a_rounds_figures():
    got = figures([30, 10], [50, 150])
    assert (got["sender"], got["receiver"], got["both"]) == (0.4, 2, 2.4)
    assert (got["receiver busiest"], got["receiver share"]) == (1.5, 0.75)
    assert (got["sender doorbells"], got["receiver interrupts"]) == (0.1, 0.5)


def test_each_figure_is_held_against_the_stock_variant_that_is_best_at_it():
    judged = judge(*TCP_BASELINES, record("tcp", "ours", ([50], [100])))
    assert [each.baseline for each in judged] == ["tuned", "changed", "stock"]
    assert [each.gain for each in judged] == pytest.approx([3.6, 2, 1.2])


@pytest.mark.parametrize(
    "sender, receiver, met",
    [
        (60, 117, [True, True, True]),
        (61, 118, [True, False, False]),
        (59, 121, [False, False, True]),
    ],
)
def test_exactly_the_missed_gains_are_marked(sender, receiver, met):
    records = [*TCP_BASELINES, record("tcp", "ours", ([sender], [receiver]))]
    assert [each.met for each in judge(*records)] == met
    assert markdown(keyed(*records)).count("MISSED") == met.count(False)
    texts = [node.text or "" for node in ElementTree.fromstring(plot.svg(keyed(*records)))]
    assert sum(text.endswith(" missed") for text in texts) == met.count(False)


def test_the_median_decides_and_a_stray_round_makes_it_close():
    ours = record("tcp", "ours", ([50], [100]), ([59], [100]), ([70], [101]))
    outcomes = [(each.met, each.close) for each in judge(*TCP_BASELINES, ours)]
    assert outcomes == [(True, False), (True, False), (True, True)]


def test_a_gain_has_no_verdict_until_every_baseline_is_measured():
    first, *_ = judge(TCP_BASELINES[0], record("tcp", "ours", ([50], [100])))
    assert (first.gain, first.met) == (4, None)


def test_shares_are_judged_without_a_baseline():
    judged = judge(record("spread-4", "ours", ([33, 33, 34], [32, 28, 20, 20])))
    assert {each.check.figure: each.met for each in judged if each.met is not None} == {
        "receiver share": True,
        "sender share": False,
    }


def test_timings_are_never_compared_with_each_other():
    late = record("tcp", "ours", ([50], [100]), timing="late-doorbell")
    sections = by_conditions(keyed(*TCP_BASELINES, late))
    assert len(sections) == 2
    assert not any(each.gain for measured in sections.values() for each in verdicts(measured))


def test_merged_runs_keep_the_later_measurement(tmp_path):
    old, new = (record("tcp", "ours", ([cost], [100])) for cost in (70, 50))
    results.save(keyed(*TCP_BASELINES, old), tmp_path / "a")
    results.save(keyed(new), tmp_path / "b")
    assert results.load([tmp_path / "a", tmp_path / "b"]) == keyed(*TCP_BASELINES, new)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"records": [{"kernel": 1}]}'])
def test_a_file_of_something_else_is_refused(tmp_path, text):
    (tmp_path / "other").write_text(text)
    with pytest.raises(FabricError, match="cannot read results from .*other"):
        results.load([tmp_path / "other"])


def test_rows_share_a_boot_and_their_baselines():
    (boot,) = plan(["to-stock", "connected", "rca0"], ["stock", "changed", "ours"]).items()
    assert boot[0] == Shape()
    assert [(case.variant, case.experiment.name) for case in boot[1]] == [
        ("stock", "tcp"),
        ("stock", "connected"),
        ("ours", "connected"),
        ("ours-rca0", "tcp"),
        ("to-stock", "tcp"),
    ]


def test_a_complete_run_judges_every_check():
    measured = {}
    for cases in plan(GROUPS, VARIANT_CHOICES).values():
        for experiment, variant in cases:
            rows = (row for row in ROWS.values() if row.experiment is experiment)
            samples = {check.figure: [1.0] for row in rows for check in row.checks}
            measured.setdefault(experiment.name, {})[variant] = samples
    judged = [each for each in verdicts(measured) if each.met is not None]
    assert len(judged) == sum(len(row.checks) for row in ROWS.values())


def demo_results(sender, receiver, rings=()):
    samples = record("", "", ([sender], receiver)).samples
    return demo.Results({workload: samples for workload in demo.WORKLOADS}, EVEN, list(rings))


@pytest.mark.parametrize(
    "ours, missed",
    [
        (demo_results(104, [50] * 4, EVEN), []),
        (demo_results(106, [50] * 4, EVEN), ["sender"]),
        (demo_results(100, [51] * 4, EVEN), ["receiver"]),
        (demo_results(100, [72, 48, 40, 40], EVEN), ["that"]),
        (demo_results(100, [101, 0, 0, 0], EVEN), ["on", "that"]),
        (demo_results(100, [50] * 4, [500, 500, 500, 1]), ["Our"]),
        (demo_results(100, [50] * 4, [100]), ["Our"]),
    ],
)
def test_the_demo_marks_exactly_the_missed_targets(ours, missed):
    lines = demo.report("mlx4", demo_results(100, [300, 100, 0, 0]), ours).splitlines()
    assert [line.split()[0].rstrip(",") for line in lines if "MISSED" in line] == missed
    assert sum(line.endswith("met") for line in lines) == 6 - len(missed)


def test_deviation_is_the_farthest_value_from_the_median():
    assert deviation([9, 10, 10.5]) == pytest.approx(0.1)


def test_pages_on_the_cpus_lists_count_as_free():
    meminfo = "MemFree:  1 kB\nCached:  2 kB\nAnonPages:  4 kB\nSReclaimable:  8 kB\nSlab:  99 kB\n"
    assert bytes_outside_drivers(meminfo + "    count: 3\n    count:    1\n") == (15 + 16) << 10
