# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What ethtool shows and sets."""

import statistics

import pytest

from tests.system.support import layouts
from tests.system.support.hosts import await_link, bounce, changed
from tests.system.support.rings import a_port_for_each_ring, ring_count
from tests.system.support.statistics import (
    card_statistics,
    ethtool_settings,
    ethtool_statistics,
    growth,
    per_ring,
)
from tests.system.support.traffic import LEAST_BATCH, exchange, transfer

pytestmark = pytest.mark.on(layouts.MAIN, layouts.OLD, layouts.slow(layouts.DEBUG))

STOCK_NAMES = "rx_packets tx_packets rx_bytes tx_bytes tx_errors rx_dropped tx_dropped multicast"
OUR_NAMES = """rx_drop_runt rx_drop_unknown_protocol lso_sends lso_segments lro_aggregated
               lro_flushed lro_avg_aggr tx_doorbells tx_completions"""
RING_NAMES = "packets bytes drops alloc_failures posts buffers_posted"
MODERATION_SECONDS = 0.06


def coalescing(guest):
    settings = ethtool_settings(guest, "-c")
    return int(settings["rx-usecs"]), int(settings["rx-frames"])


def coalescing_set_to(guest, microseconds, frames):
    command = "ethtool -C ib0 rx-usecs {} rx-frames {}"
    return changed(guest, command.format(microseconds, frames), command.format(*coalescing(guest)))


def test_driver_information(subject):
    information = ethtool_settings(subject, "-i")
    card = "/sys/class/infiniband/*"
    assert information["driver"] == "ib_ipoib"
    assert information["firmware-version"] == subject.run(f"cat {card}/fw_ver").strip()
    assert subject.run(f"readlink {card}/device").strip().endswith(f"/{information['bus-info']}")


@pytest.mark.parametrize(
    "feature",
    ["rx-checksumming", "tx-checksumming", "tcp-segmentation-offload", "generic-receive-offload"],
)
@pytest.mark.row("C40")
def test_an_offload_is_on_and_can_be_switched_off(subject, feature):
    assert ethtool_settings(subject, "-k")[feature] == "on"
    with changed(subject, f"ethtool -K ib0 {feature} off", f"ethtool -K ib0 {feature} on"):
        assert ethtool_settings(subject, "-k")[feature] == "off"
    assert ethtool_settings(subject, "-k")["scatter-gather"] == "on"


@pytest.mark.ours_only
def test_ring_sizes_are_the_parameters(subject):
    sizes = ethtool_settings(subject, "-g")
    parameters = subject.run("cat /sys/module/ib_ipoib/parameters/{recv,send}_queue_size")
    assert [sizes["RX"], sizes["TX"]] == parameters.split()


def test_coalescing_reads_back_after_down_and_up(subject, peer):
    with coalescing_set_to(subject, 65535, 1):
        bounce(subject, peer)
        assert coalescing(subject) == (65535, 1)


@pytest.mark.parametrize("name", ["rx-usecs", "rx-frames"])
def test_coalescing_out_of_range_changes_nothing(subject, name):
    before = coalescing(subject)
    assert subject.attempt(f"ethtool -C ib0 {name} 65536").status != 0
    assert coalescing(subject) == before


@pytest.mark.ours_only
@pytest.mark.parametrize("name", ["rx-usecs", "rx-frames"])
def test_coalescing_out_of_range_is_explained(subject, name):
    message = subject.attempt(f"ethtool -C ib0 {name} 65536").stderr
    assert name in message and "65535" in message


@pytest.mark.ours_only
@pytest.mark.on(*layouts.MAIN_THEN_OTHERS)
@pytest.mark.row("C38")
def test_coalescing_reaches_every_ring_and_survives_down_and_up(subject, peer):
    ports = a_port_for_each_ring(peer, subject)

    def delayed(summary):
        trips = [exchange("udp", peer, subject, [100] * 9, port=port) for port in ports]
        return [summary(seconds) > 0.8 * MODERATION_SECONDS for seconds in trips]

    # A busy machine can only lengthen a round trip.
    assert not any(delayed(min))
    with coalescing_set_to(subject, int(MODERATION_SECONDS * 1e6), 1000):
        assert all(delayed(statistics.median))
        bounce(subject, peer)
        assert all(delayed(statistics.median))
    assert not any(delayed(min))


def test_statistics_start_with_stocks(subject):
    assert list(ethtool_statistics(subject))[:8] == STOCK_NAMES.split()


@pytest.mark.row("C37")
def test_byte_counts_include_the_ipoib_header_only_when_sending(subject, peer):
    await_link(subject, peer)
    count, ip_bytes = 200, 1028
    with growth(ethtool_statistics, subject) as grown:
        peer.run(f"ping -q -A -c {count} -s {ip_bytes - 28} {subject.address}")
    for direction, header_bytes in (("rx", 0), ("tx", 4)):
        strays = grown[f"{direction}_packets"] - count
        assert 0 <= grown[f"{direction}_bytes"] - count * (ip_bytes + header_bytes) <= 200 * strays


@pytest.mark.row("C36")
def test_totals_survive_down_and_up(subject, peer):
    transfer(peer, subject)
    with growth(ethtool_statistics, subject) as grown:
        bounce(subject, peer)
    assert min(grown[name] for name in STOCK_NAMES.split()) >= 0


@pytest.mark.ours_only
def test_statistics_name_our_counters_and_each_rings(subject):
    rings = range(ring_count(subject))
    ring_names = {f"rx{ring}_{name}" for ring in rings for name in RING_NAMES.split()}
    assert set(ethtool_statistics(subject)) >= {*OUR_NAMES.split(), *ring_names}


@pytest.mark.ours_only
def test_receive_statistics_show_batching(subject, peer):
    with growth(ethtool_statistics, subject) as grown:
        transfer(peer, subject, megabytes=8)
    assert sum(per_ring(grown, "bytes")) > 8_000_000
    assert sum(per_ring(grown, "packets")) == pytest.approx(grown["rx_packets"], abs=10)
    assert sum(per_ring(grown, "buffers_posted")) > 4 * sum(per_ring(grown, "posts")) > 0
    assert sum(per_ring(grown, "alloc_failures")) == 0
    assert grown["lro_aggregated"] > LEAST_BATCH * grown["lro_flushed"] > 0
    totals = ethtool_statistics(subject)
    average = totals["lro_aggregated"] / totals["lro_flushed"]
    assert totals["lro_avg_aggr"] == pytest.approx(average, abs=1)


@pytest.mark.ours_only
@pytest.mark.row("D13")
def test_send_statistics_agree_with_the_card(subject, peer):
    with growth(ethtool_statistics, subject) as grown, growth(card_statistics, subject) as card:
        transfer(subject, peer, megabytes=8)
    assert grown["lso_sends"] == card["lso_sends"] > 0
    assert 2 * grown["lso_sends"] <= grown["lso_segments"] <= card["tx_packets"]
    assert grown["tx_doorbells"] == pytest.approx(card["send_doorbells"], abs=20)
    assert 0 < grown["tx_completions"] < card["tx_packets"]
