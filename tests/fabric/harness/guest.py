# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A booted host: runs commands, loads its drivers and reads its counters."""

import ipaddress
import shlex
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypedDict

from . import cache
from .channel import COMMAND_SECONDS, Command, Result
from .errors import FabricError
from .firmware import FIRMWARE_FILE, firmware
from .layout import Host, Layout
from .machine import Machine
from .products import prepare_models
from .spin import write_spin_file

BOOT_SECONDS = 300
AWAIT_SECONDS = 90
MODES = ("datagram", "connected")


class Counters(TypedDict):
    """Running totals since boot."""

    instructions: list[int]
    spin_instructions: list[int]
    interrupts: list[int]
    doorbells: int
    lso_sends: int
    tx_packets: int
    rx_packets: int
    rx_no_buffer: int


def interface(port: int) -> str:
    return f"ib{port - 1}"


class Guest:
    def __init__(self, layout: Layout, host: Host, machine: Machine, our_modules: Path) -> None:
        self.layout, self.host, self.machine = layout, host, machine
        self.our_modules = our_modules
        self.name = host.name
        self.card = machine.card
        self.address = layout.address(host, port=1)
        self.ipv6_address = f"2001:db8::{layout.host_number(host)}"

    def start(self, command: str) -> Command:
        return self.machine.channel.start(command)

    def run(self, command: str, timeout: float = COMMAND_SECONDS) -> str:
        """Returns the stdout of a command that must succeed."""
        return self.start(command).output(timeout)

    def attempt(self, command: str, timeout: float = COMMAND_SECONDS) -> Result:
        return self.start(command).result(timeout)

    def wait_until(self, condition: str, timeout: float = AWAIT_SECONDS) -> None:
        """Repeats a shell command until it succeeds."""
        self.run(f"until {condition}; do sleep 0.1; done", timeout)

    def counters(self) -> Counters:
        card, vcpus = self.machine.card_counters(), self.machine.vcpu_counters()
        return Counters(
            instructions=[cost for cost, _ in vcpus],
            spin_instructions=[spins for _, spins in vcpus],
            interrupts=[card[f"interrupts_{vector}"] for vector in range(card["vectors"])],
            doorbells=card["doorbells"],
            lso_sends=card["lso_sends"],
            tx_packets=card["tx_packets"],
            rx_packets=card["rx_packets"],
            rx_no_buffer=card["rx_no_buffer"],
        )

    def finish_boot(self) -> None:
        """Brings the guest as far as it can go without a subnet manager."""
        self.machine.channel.await_agent(BOOT_SECONDS)
        if self.layout.count_instructions:
            write_spin_file(self._kernel_symbols(), self.machine.spin_file)
        self._furnish()
        self.run(f"modprobe --all {shlex.join(self.layout.card.modules)} ib_umad ib_uverbs ib_cm")
        self.run(f"insmod $(modinfo -n ib_ipoib) {shlex.join(self.host.parameters)}")

    def bring_up_interfaces(self) -> None:
        for port in self.layout.port_numbers:
            name, address = interface(port), self.layout.address(self.host, port)
            self.wait_until(f"[ -e /sys/class/net/{name} ]")
            self.run(f"ip address replace {address}/24 dev {name} && ip link set {name} up")
            self.await_carrier(name)

    def forget_neighbours(self) -> None:
        """Under traffic new entries may come as fast as `ip` removes them, until it gives up."""
        self.run("said=$(ip neighbour flush dev ib0) || [[ $said == *'Flush not complete'* ]]")

    def add_ipv6_address(self, stock: bool) -> None:
        commands = [f"ip address replace {self.ipv6_address}/64 dev ib0 nodad"]
        # To solicit neighbours; see allow_sending_to().
        if stock and self.layout.card.omni_path:
            others = (host for host in self.layout.hosts if host != self.host)
            commands += [
                f"ip address replace ff02::1:ff00:{number}/128 dev ib0 autojoin"
                for number in map(self.layout.host_number, others)
            ]
        self.run(" && ".join(commands))

    def allow_sending_to(self, group: str) -> AbstractContextManager[object]:
        """opa-fm lets stock send only to groups that it listens to."""
        address = ipaddress.ip_address(group)
        if not (self.layout.card.omni_path and address.is_multicast):
            return nullcontext()
        join = {4: f"ip-add-membership={group}", 6: f"ipv6-join-group=[{group}]"}[address.version]
        return self.start(f"socat -u 'UDP{address.version}-RECV:9,{join}:ib0' /dev/null")

    def await_carrier(self, name: str = "ib0", present: bool = True) -> None:
        try:
            self.wait_until(f"[ $(< /sys/class/net/{name}/carrier) = {present:d} ]")
        except FabricError as error:
            state = "has no carrier" if present else "keeps its carrier"
            log = self.run("dmesg | tail -n 20")
            raise FabricError(f"{self.name}: {name} {state}; dmesg ends:\n{log}") from error

    def set_mode(self, mode: str) -> None:
        """The MTU follows by itself."""
        self.run(f"echo {mode} > /sys/class/net/ib0/mode")

    def _kernel_symbols(self) -> str:
        def read(directory: Path) -> None:
            (directory / "kallsyms").write_text(self.run(r"grep -v '\[' /proc/kallsyms"))

        directory = cache.entry("kallsyms", [str(self.machine.kernel.image)], read)
        return (directory / "kallsyms").read_text()

    def _furnish(self) -> None:
        kernel = self.machine.kernel
        modules = f"/lib/modules/{kernel.release}"
        commands = [
            f"echo {self.name} > /proc/sys/kernel/hostname",
            "ip link set lo up",
            f"ln -sf {shlex.quote(str(prepare_models()))}/netload /usr/local/bin",
        ]
        if not self.host.root:
            commands.append(f"mkdir -p {modules}")
            commands.append(f"mount --bind {shlex.quote(str(kernel.modules))} {modules}")
        # Ours take the stock files' places, so that nothing can load the wrong one.
        for name in self.layout.our_modules(self.host):
            ours = shlex.quote(f"{self.our_modules}/{name}.ko")
            commands.append(f"cp --remove-destination {ours} $(modinfo -n {name})")
        if self.layout.card.omni_path:
            commands.append(f"install -D {shlex.quote(str(firmware()))} {FIRMWARE_FILE}")
        if self.layout.ports > 1:
            # The ports share a broadcast group, and each must answer for its own address only.
            commands.append("echo 1 > /proc/sys/net/ipv4/conf/all/arp_ignore")
        self.run(" && ".join(commands))
