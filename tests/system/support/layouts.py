# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The fabrics that tests run on. Each costs a boot, so each serves several purposes."""

from pathlib import Path

import pytest

from tests.fabric.harness import Host, Layout
from tests.fabric.harness.layout import DRIVERS
from tests.fabric.harness.paths import BUILD

PARTITIONS = Path(__file__).parents[1] / "partitions"
RCA = ("rca=1",)
PAIR = (Host("peer"), Host("subject", "ours", RCA))
ALL_KINDS = (
    Host("stock"),
    Host("ours", "ours"),
    Host("ulp", "ours-ulp", RCA),
    Host("hw", "ours-hw"),
)

BY_NAME = {}


def define(name, hosts, marks=(), count_instructions=False, **options):
    """Returns what the `on` marker takes. Layouts boot in the order of their definition."""
    assert name not in BY_NAME, f"two layouts are called {name}"
    BY_NAME[name] = Layout(hosts, count_instructions=count_instructions, **options)
    return pytest.param(name, marks=marks)


STOCK = define(
    "stock", tuple(map(Host, "abcd")), partitions=PARTITIONS / "split.conf", count_instructions=True
)
MAIN = define("6.12", PAIR, cpus=4)
# Two ports, the larger MTU, and a CPU count that is not a power of two.
ODD = define("odd", PAIR, cpus=3, ports=2, partitions=PARTITIONS / "jumbo.conf")
OLD = define("6.1", PAIR, kernel="6.1")
# The checkers slow a guest fivefold, and have nothing to find in the peer.
DEBUG = define("debug", (Host("peer", kernel="6.12"), PAIR[1]), kernel="debug")
KERNELS = (MAIN, OLD, DEBUG)
# The same again, so that another process can take the longest tests.
SWEEPS = define("sweeps", BY_NAME["debug"].hosts, pytest.mark.slow, kernel="debug")

KINDS = (
    define("kinds-6.12", ALL_KINDS),
    define("kinds-6.1", ALL_KINDS, pytest.mark.slow, kernel="6.1"),
    define("kinds-debug", ALL_KINDS, pytest.mark.slow, kernel="debug"),
)
ONE_CPU = define("1-cpu", PAIR, pytest.mark.slow, cpus=1)
SIX_CPUS = define("6-cpus", PAIR, pytest.mark.slow, cpus=6)
EIGHT_CPUS = define("8-cpus", PAIR, pytest.mark.slow, cpus=8)


def slow(layout):
    return pytest.param(*layout.values, marks=pytest.mark.slow)


MAIN_THEN_OTHERS = (MAIN, slow(OLD), slow(DEBUG))

# For connected mode. Long messages pause on the way, so that other connections overtake them.
TRIO = (*PAIR, Host("twin", "ours-ulp", RCA))
DEBUG_TRIO = (Host("peer", kernel="6.12"), PAIR[1], Host("twin", "ours-ulp", RCA, kernel="6.12"))
OVERTAKING = ("rc_pause_ns=500000",)
CONNECTED = define("connected-6.12", TRIO, cpus=4, model_options=OVERTAKING)
CONNECTED_OLD = define(
    "connected-6.1", TRIO, pytest.mark.slow, kernel="6.1", model_options=OVERTAKING
)
CONNECTED_DEBUG = define(
    "connected-debug", DEBUG_TRIO, pytest.mark.slow, kernel="debug", model_options=OVERTAKING
)
CONNECTED_KERNELS = (CONNECTED, CONNECTED_OLD, CONNECTED_DEBUG)
NO_SRQ = (
    define("no-srq-6.12", TRIO, srq=False),
    define("no-srq-debug", DEBUG_TRIO, pytest.mark.slow, kernel="debug", srq=False),
)


def _omni_path(name, *others):
    """Each kind of driver as the subject on 6.12, and then ours on the other kernels."""

    def variant(title, driver, kernel):
        subject = Host("subject", driver, RCA if "ib_ipoib" in DRIVERS[driver] else (), kernel)
        hosts = (Host("peer"), subject, *others)
        return define(f"{name}-{title}", hosts, pytest.mark.slow, hca="hfi1")

    return (
        *(variant(driver, driver, "6.12") for driver in DRIVERS),
        *(variant(kernel, "ours", kernel) for kernel in ("6.1", "debug")),
    )


HFI1 = _omni_path("hfi1")
HFI1_CONNECTED = _omni_path("hfi1-connected", TRIO[2])
HFI1_DEBUG, HFI1_CONNECTED_OURS = HFI1[-1], HFI1_CONNECTED[0]
# Stock ib_ipoib on hfi1 may crash when a fault ends its connections.
OUR_PEER = Host("peer", "ours", RCA, "6.12")
HFI1_FAULTS = define("hfi1-faults", (OUR_PEER, *TRIO[1:]), pytest.mark.slow, hca="hfi1")
HFI1_CHAOS = define("hfi1-chaos", (OUR_PEER, PAIR[1]), pytest.mark.slow, kernel="debug", hca="hfi1")
HFI1_KINDS = define("hfi1-kinds-debug", ALL_KINDS, pytest.mark.slow, kernel="debug", hca="hfi1")


def _contract(name, parameters, marks=(), **options):
    """The manager is behind the peer's first port, so the capture shows what both ib1 ask it."""
    hosts = (Host("peer"), Host("subject", "ours", parameters))
    files = {"partitions": PARTITIONS / "contract.conf", "pcap": BUILD / f"{name}.pcap"}
    return define(name, hosts, marks, ports=2, **files, **options)


CONTRACT = (
    _contract("contract-6.12", RCA),
    _contract("contract-6.1", (), pytest.mark.slow, kernel="6.1"),
)
