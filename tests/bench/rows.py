# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The benchmark's rows: what each runs, and the targets that it is held to."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from . import control, measure, memory
from .measure import MIB, Workload, traffic_samples
from .results import Samples
from .rig import Rig, Shape

STOCK_AT_ITS_BEST = ("stock", "tuned", "rps")


class Stage(enum.IntEnum):
    """The order in which a variant's experiments run."""

    DATAGRAM = 0
    CONNECTED = 1
    UNLOADING = 2


@dataclass(frozen=True)
class Experiment:
    """Is run once for each variant, however many rows draw on it."""

    name: str
    shape: Shape
    run: Callable[[Rig], Samples]
    unit: str
    baselines: tuple[str, ...] = ("stock",)
    stage: Stage = Stage.UNLOADING


@dataclass(frozen=True)
class Gain:
    """The best of some baselines' figures, divided by ours, must reach the target."""

    figure: str
    target: float = 1
    over: tuple[str, ...] = STOCK_AT_ITS_BEST


@dataclass(frozen=True)
class Bound:
    """Our own figure must keep to the target."""

    figure: str
    target: float
    at_least: bool = False


Check = Gain | Bound
NO_WORSE = (Gain("receiver"), Gain("sender"))


@dataclass(frozen=True)
class Row:
    title: str
    experiment: Experiment
    checks: tuple[Check, ...] = NO_WORSE
    subject: str = "ours"  # the variant that is judged


def _traffic(
    name: str,
    workload: Workload,
    shape: Shape = Shape(),
    baselines: tuple[str, ...] = ("stock", "tuned"),
) -> Experiment:
    run = partial(traffic_samples, workload)
    stage = Stage[workload.mode.upper()]
    return Experiment(name, shape, run, f"per {workload.unit}", baselines, stage)


def _connected(workload: Workload) -> Workload:
    return replace(workload, mode="connected")


def _spread(cpus: int, gain: float, share: float) -> Row:
    experiment = _traffic(f"spread-{cpus}", measure.MANY_FLOWS, Shape(cpus), ("stock", "rps"))
    shares = (Bound("receiver share", share), Bound("sender share", share))
    checks = (Gain("receiver busiest", gain), *shares, *NO_WORSE)
    return Row(f"256 TCP flows, {cpus} CPUs", experiment, checks)


def _memory(cpus: int) -> Row:
    experiment = Experiment(f"memory-{cpus}", Shape(cpus), memory.interface_samples, "MiB")
    return Row(f"Memory of an interface, {cpus} CPUs", experiment, tuple(map(Gain, memory.STAGES)))


def _child_memory(cpus: int) -> Row:
    experiment = Experiment(f"child-memory-{cpus}", Shape(cpus), memory.child_samples, "MiB")
    checks = tuple(map(Gain, memory.CHILD_STAGES))
    return Row(f"Memory of an idle child, {cpus} CPUs", experiment, checks)


def _control(children: int, title: str) -> Row:
    run = partial(control.control_samples, children)
    experiment = Experiment(f"control-{children}", Shape(), run, "million")
    figures = (*control.OPERATIONS, control.UNLOAD)
    return Row(title, experiment, tuple(map(Gain, figures)))


ALL_BASELINES = (*STOCK_AT_ITS_BEST, "changed")
LONG_TCP = Workload(64 * MIB)
TCP = _traffic("tcp", measure.TCP, baselines=ALL_BASELINES)
CONNECTED = _traffic("connected", _connected(LONG_TCP))
SRQ_BATCH = Bound("srq batch", 15, at_least=True)

TARGET_ROWS = {
    "tcp": Row(
        "TCP, MTU 2044",
        TCP,
        (Gain("receiver", 3), Gain("receiver", 1.7, over=("changed",)), Gain("sender")),
    ),
    "tcp-4092": Row(
        "TCP, MTU 4092",
        _traffic("tcp-4092", LONG_TCP, Shape(mtu=4092)),
        (Gain("receiver", 2.5), Gain("sender")),
    ),
    "connected": Row(
        "TCP, connected", CONNECTED, (Gain("receiver", 2.5), Gain("sender", 1.35), SRQ_BATCH)
    ),
    "udp": Row(
        "64-byte UDP",
        _traffic("udp", measure.SMALL_UDP, baselines=ALL_BASELINES),
        (Gain("receiver", 1.7), Gain("sender", 1.25)),
    ),
    "spread-4": _spread(4, 4, 0.32),
    "spread-8": _spread(8, 6, 0.18),
    # Coalescing would buy nothing here but delay.
    "exchange": Row(
        "Request and response",
        _traffic("exchange", measure.EXCHANGE, baselines=("stock",)),
        (Gain("both", 1.2), Bound("delayed", 0)),
    ),
}
OTHER_TRAFFIC_ROWS = {
    "ipv6": Row("TCP over IPv6", _traffic("ipv6", Workload(16 * MIB, ipv6=True))),
    "small-writes": Row("256-byte TCP writes", _traffic("small-writes", measure.SMALL_WRITES)),
    "sendfile": Row("sendfile", _traffic("sendfile", replace(measure.TCP, options="--sendfile"))),
    "multicast": Row("1 KiB multicast", _traffic("multicast", measure.MULTICAST)),
    "forwarding": Row(
        "TCP through a router",
        _traffic("forwarding", Workload(16 * MIB), Shape(routed=True)),
        (Gain("router"),),
    ),
    "iommu": Row("TCP, IOMMU on", _traffic("iommu", Workload(16 * MIB), Shape(iommu=True))),
    "rca0": Row("TCP, rca=0", TCP, subject="ours-rca0"),
    "stock-provider": Row("TCP, stock provider", TCP, subject="ours-ulp"),
    "to-stock": Row("TCP to a stock peer", TCP, (Gain("sender"),), "to-stock"),
    "from-stock": Row("TCP from a stock peer", TCP, (Gain("receiver"),), "from-stock"),
    "connected-to-stock": Row(
        "TCP to a stock peer, connected", CONNECTED, (Gain("sender"),), "to-stock"
    ),
    "connected-from-stock": Row(
        "TCP from a stock peer, connected", CONNECTED, (Gain("receiver"), SRQ_BATCH), "from-stock"
    ),
    "connected-spread": Row(
        "128 TCP flows, connected",
        _traffic("connected-spread", _connected(replace(LONG_TCP, flows=128))),
        (*NO_WORSE, Bound("receiver share", 0.35), SRQ_BATCH),
    ),
    "connected-udp": Row(
        "64-byte UDP, connected", _traffic("connected-udp", _connected(measure.SMALL_UDP))
    ),
}
MEMORY_ROWS = {
    **{f"memory-{cpus}": _memory(cpus) for cpus in (4, 8)},
    **{f"child-memory-{cpus}": _child_memory(cpus) for cpus in (2, 8)},
}
_CONTROL_1 = _control(1, "Commands, 1 child")
CONTROL_ROWS = {
    "control-1": _CONTROL_1,
    "control-100": _control(100, "Commands, 100 children"),
    "control-rca0": replace(_CONTROL_1, title="Commands, 1 child, rca=0", subject="ours-rca0"),
    # Most of stock's figure is the check of Debian's signature. Changed stock has none, like ours.
    "load": Row(
        "Loading the module",
        Experiment("load", Shape(), control.load_samples, "million", ("stock", "changed")),
        (Gain(control.LOAD, over=("stock", "changed")),),
    ),
}


def _hfi1(
    name: str, title: str, workload: Workload, *checks: Check, mtu: int = 2044
) -> dict[str, Row]:
    # Its queues are not the verbs', so stock's tuning does not apply.
    experiment = _traffic(f"hfi1-{name}", workload, Shape(hca="hfi1", mtu=mtu), ("stock",))
    return {experiment.name: Row(f"hfi1: {title}", experiment, checks or NO_WORSE)}


HALF = (Gain("receiver", 2), Gain("sender"))
EVERY_QUEUE = (Bound("send queues", 16, at_least=True), Bound("receive queues", 4, at_least=True))
HFI1_ROWS = {
    **_hfi1("tcp", "TCP, MTU 2044", measure.TCP, *HALF),
    **_hfi1("tcp-4092", "TCP, MTU 4092", LONG_TCP, *HALF, mtu=4092),
    **_hfi1("tcp-10236", "TCP, MTU 10236", LONG_TCP, mtu=10236),
    **_hfi1("spread", "128 TCP flows", replace(LONG_TCP, flows=128), *EVERY_QUEUE, *NO_WORSE),
    **_hfi1("udp", "64-byte UDP", measure.SMALL_UDP),
    **_hfi1("exchange", "request and response", measure.EXCHANGE, Gain("both")),
    **_hfi1("ipv6", "TCP over IPv6", Workload(16 * MIB, ipv6=True)),
    **_hfi1("small-writes", "256-byte TCP writes", measure.SMALL_WRITES),
    **_hfi1("sendfile", "sendfile", replace(measure.TCP, options="--sendfile")),
    **_hfi1("multicast", "1 KiB multicast", measure.MULTICAST),
    **_hfi1("connected", "TCP, connected", _connected(LONG_TCP), mtu=10236),
    **_hfi1(
        "connected-spread",
        "128 TCP flows, connected",
        _connected(replace(LONG_TCP, flows=128)),
        *(*NO_WORSE, Gain("receiver busiest")),
        mtu=10236,
    ),
}
HFI1_ROWS["hfi1-stock-provider"] = Row(
    "hfi1: TCP, stock provider", HFI1_ROWS["hfi1-tcp"].experiment, subject="ours-ulp"
)
GROUPS = {
    "targets": TARGET_ROWS,
    "traffic": OTHER_TRAFFIC_ROWS,
    "memory": MEMORY_ROWS,
    "control": CONTROL_ROWS,
    "hfi1": HFI1_ROWS,
}
ROWS = {name: row for group in GROUPS.values() for name, row in group.items()}
