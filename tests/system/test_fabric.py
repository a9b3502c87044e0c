# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The card and the switch, under the distribution's drivers and tools."""

import contextlib
import itertools
import re

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import await_link, await_reachable, changed, lid, sysfs
from tests.system.support.statistics import card_statistics, growth
from tests.system.support.traffic import IPOIB_QKEY, Collector, inject, transfer, udp_frame

pytestmark = pytest.mark.on(layouts.STOCK)

VERBS_TOOL_PORT = 18515


@pytest.mark.slow
def test_qemu_keeps_operands_out_of_the_flags(peer):
    assert peer.attempt("flagcheck").status == 0


def test_qemu_survives_a_kernel_that_patches_running_code(subject):
    schedule = "yes | dd bs=1 of=/dev/null"
    flip = "echo $((++flips % 2)) > /proc/sys/kernel/sched_schedstats"
    with subject.start(f"{schedule} & {schedule}"):
        flips = subject.run(f"while ((SECONDS < 5 || flips % 2)); do {flip}; done; echo $flips")
    assert int(flips) > 0


def test_ibstat_shows_an_active_port(subject):
    report = subject.run("ibstat")
    assert "State: Active" in report and "Link layer: InfiniBand" in report
    assert f"Base lid: {lid(subject)}\n" in report


def test_ibnetdiscover_finds_every_card_and_the_switch(subject):
    nodes = re.findall(r"^(Ca|Switch)\t", subject.run("ibnetdiscover"), re.MULTILINE)
    assert sorted(nodes) == ["Ca"] * 4 + ["Switch"]


@pytest.mark.parametrize(
    "tool, result",
    [
        ("ibv_ud_pingpong -c -n 200 -e", "200 iters"),
        ("ibv_rc_pingpong -c -n 200 -e", "200 iters"),
        ("ibv_srq_pingpong -c -n 200 -e", "200 iters"),
        ("ib_send_bw -F -n 200 -s 16384", r"16384 +200 "),
    ],
    ids=lambda value: value.split()[0],
)
def test_verbs_tools_run(peer, subject, tool, result):
    with peer.start(tool) as server:
        peer.wait_until(f"ss -Hltn sport = {VERBS_TOOL_PORT} | grep -q .")
        assert re.search(result, subject.run(f"{tool} {peer.address}"))
        assert server.result().status == 0


def test_four_hosts_reach_each_other(fabric):
    for sender, receiver in itertools.permutations(fabric.guests, 2):
        assert " 1 received" in sender.run(f"ping -c 1 -W 30 {receiver.address}")


def test_the_partition_file_sets_the_mtu(fabric):
    assert [sysfs(guest, "mtu") for guest in fabric.guests] == ["4092"] * 4


def test_the_partition_file_sets_membership(fabric):
    search = "grep -qx 0x8001 /sys/class/infiniband/*/ports/1/pkeys/{0,1,2}"
    assert [guest.name for guest in fabric.guests if not guest.attempt(search).status] == ["a", "b"]


@pytest.mark.parametrize("wrong", [{"qkey": IPOIB_QKEY + 1}, {"pkey_index": 1}], ids=["q", "p"])
def test_a_datagram_with_the_wrong_key_is_dropped(peer, subject, wrong):
    collector = Collector(subject, subject.address)
    inject(peer, subject, [udp_frame(peer, subject, "1")], **wrong)
    inject(peer, subject, [udp_frame(peer, subject, text) for text in ("2", "end")])
    assert collector.numbers() == [2]


def test_connected_mode_carries_large_packets(peer, subject):
    mode = "/sys/class/net/ib0/mode"
    with contextlib.ExitStack() as changes:
        for guest in (peer, subject):
            undo = f"echo datagram > {mode}"
            changes.enter_context(changed(guest, f"echo connected > {mode}", undo))
        await_link(peer, subject)
        assert " 1 received" in peer.run(f"ping -c 1 -W 30 -M do -s 65492 {subject.address}")
        transfer(peer, subject, megabytes=4)
    await_link(peer, subject)


def test_counters_follow_the_traffic(fabric):
    sender, receiver, bystander = fabric["c"], fabric["d"], fabric["b"]
    await_reachable(sender, receiver)
    with growth(card_statistics, sender) as sent, growth(card_statistics, receiver) as received:
        with growth(card_statistics, bystander) as overheard:
            transfer(sender, receiver, megabytes=4)
    least_packets = 4_000_000 // 4092
    assert sent["tx_packets"] >= received["rx_packets"] >= least_packets
    assert 0 < sent["lso_sends"] <= sent["doorbells"] < sent["tx_packets"]
    assert overheard["rx_packets"] < least_packets / 10


def test_instructions_are_counted_on_the_vcpu_that_ran_them(subject):
    before = subject.counters()["instructions"]
    subject.run("taskset -c 1 bash -c 'for ((i = 0; i < 20000; i++)); do :; done'")
    idle, busy = (after - was for after, was in zip(subject.counters()["instructions"], before))
    assert busy > 100_000_000 > 2 * idle


@pytest.mark.parametrize("name", ["d", "a"], ids=["host", "manager"])
def test_a_pulled_cable_cuts_off_one_host(fabric, name):
    cut, others = fabric[name], (fabric["b"], fabric["c"])
    await_link(*others)
    fabric.set_cable(cut, plugged=False)
    cut.await_carrier(present=False)
    assert "State: Down" in cut.run("ibstat")
    await_link(*others)
    fabric.set_cable(cut, plugged=True)
    cut.await_carrier()
    await_link(cut, others[0])


def test_a_restart_with_new_lids_changes_every_lid(fabric):
    before = {lid(guest) for guest in fabric.guests}
    fabric.subnet_manager.restart_with_new_lids()
    after = {lid(guest) for guest in fabric.guests}
    assert len(after) == 4 and not after & before
    for guest in fabric.guests[1:]:
        await_link(guest, fabric["a"])


@pytest.mark.on(layouts.DEBUG)
def test_the_debug_guests_card_is_behind_a_strict_iommu(subject):
    assert subject.run("cat /sys/class/infiniband/*/device/iommu_group/type") == "DMA\n"
