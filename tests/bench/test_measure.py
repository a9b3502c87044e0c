# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The instruction counter and the load generator, on real guests."""

from dataclasses import replace
from itertools import pairwise

import pytest

from tests.bench import measure as loads
from tests.bench.measure import MIB, Workload, measure, output_lines
from tests.bench.profile import costs_by_module, costs_by_symbol
from tests.bench.rig import Method, Shape, running_rig
from tests.bench.variants import STOCK, Variant, variants
from tests.fabric.harness import FabricError

MILLION = 1_000_000
MODULES = ("mlx4_ib", "ib_ipoib")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with running_rig(Shape(cpus=2), Method(profiles=tmp_path_factory.mktemp("profiles"))) as rig:
        yield rig


@pytest.fixture(autouse=True)
def on_stock(rig):
    rig.install(Variant.on_all_hosts(STOCK))


def test_known_loops_cost_what_they_should(rig):
    guest = rig.receiver
    readings = [rig.read(guest) for _ in output_lines(guest.start("netload calibrate"))]
    kallsyms = guest.run("cat /proc/kallsyms")

    loops = zip(pairwise(readings), (100 * MILLION, 60 * MILLION, 0), strict=True)
    for (before, after), expected in loops:
        costs = costs_by_symbol(before.profile, after.profile, kallsyms)
        # Timer interrupts cut into a loop, and their work counts too.
        assert costs["(user space)"] == pytest.approx(expected, abs=MILLION / 10)
        assert (after - before).cost == pytest.approx(costs.total(), abs=MILLION)
    assert (readings[3] - readings[2]).spin_instructions > 5.9 * MILLION


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "workload, header_bytes",
    [
        (loads.MANY_FLOWS.shrunk(2), 80),
        (Workload(2 * MIB, ipv6=True), 80),
        (loads.SMALL_UDP.shrunk(8), 32),
        slow(Workload(2 * MIB, options="--sendfile"), 80),
        slow(loads.SMALL_WRITES.shrunk(16), 80),
        slow(loads.EXCHANGE.shrunk(8), 56),
        slow(loads.MULTICAST.shrunk(16), 32),
    ],
)
def test_a_round_covers_its_volume_and_nothing_else(rig, workload, header_bytes):
    (result,) = measure(rig, workload, rounds=1)
    card = result.hosts["receiver"].card
    most = workload.volume + card["rx_packets"] * header_bytes + 1000
    assert workload.volume < card["rx_bytes"] <= most
    assert result.retransmissions == card["rx_no_buffer"] == 0
    assert (card["rx_multicast"] >= workload.units) == workload.multicast


def test_the_profile_names_the_drivers_functions(rig, monkeypatch):
    seen = {}

    def observe(title, guest, before, after, units):
        seen[guest] = before.profile, after.profile

    monkeypatch.setattr(rig, "method", replace(rig.method, observer=observe))
    measure(rig, Workload(4 * MIB), rounds=1)
    costs = costs_by_symbol(*seen[rig.receiver], rig.receiver.run("cat /proc/kallsyms"))
    assert costs["mlx4_ib_poll_cq [mlx4_ib]"] > 0
    assert 0.01 < costs_by_module(costs)["[ib_ipoib]"] / costs.total() < 0.2


def test_a_volume_that_does_not_divide_is_refused(rig):
    with pytest.raises(FabricError, match="must be a multiple of"):
        measure(rig, Workload(MIB, flows=128), rounds=1)


@pytest.mark.slow
def test_each_host_gets_its_variants_modules_and_loses_the_last_ones(rig):
    def out_of_tree(guest):
        return [guest.run(f"cat /sys/module/{name}/taint")[0] == "O" for name in MODULES]

    choices = variants(replace(STOCK, driver="ours"))
    for name, sender, receiver in [
        ("changed", [False, True], [False, True]),
        ("to-stock", [True, True], [False, False]),
        ("stock", [False, False], [False, False]),
    ]:
        rig.install(choices[name])
        rig.prepare()
        assert (out_of_tree(rig.sender), out_of_tree(rig.receiver)) == (sender, receiver), name


@pytest.mark.slow
def test_rps_moves_the_stacks_work_off_the_interrupts_cpu(rig):
    rig.install(variants(STOCK)["rps"])
    (result,) = measure(rig, loads.SMALL_UDP.shrunk(4), rounds=1)
    assert result.figures()["receiver share"] < 0.75
