# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One QEMU process: its command line, and the files that it writes."""

import socket
import struct
from collections.abc import Iterable
from pathlib import Path

from .boot import prepare_boot_files
from .card import Card
from .channel import Channel
from .clock import tsc_kilohertz
from .kernels import prepare_kernel
from .layout import Host, Layout
from .processes import Argument, Process
from .products import prepare_models
from .qemu import prepare_qemu
from .reports import kernel_report, process_report
from .switch import cable_socket

# Without ERMS the kernel copies with `rep movsq`, which TCG runs eight times faster.
CPU_MODEL = "max,-erms,-la57"
KERNEL_ARGUMENTS = (
    "nokaslr cryptomgr.notests mitigations=off",
    # Warnings reach the console, and what would hang a run ends it.
    "console=ttyS0 loglevel=5 oops=panic panic=-1 sysctl.kernel.hung_task_panic=1",
    # A busy machine must not make the guest distrust its timers.
    f"no_timer_check tsc=reliable tsc_early_khz={tsc_kilohertz()}",
    # TCG translates a program anew for each address that it is loaded at.
    "norandmaps",
)

CARD_COUNTER = struct.Struct("<24sQ")
VCPU_COUNTERS = struct.Struct("<QQ48x")


class Machine:
    def __init__(self, layout: Layout, host: Host, directory: Path) -> None:
        self._layout, self._host, self._directory = layout, host, directory
        self.kernel = prepare_kernel(layout.kernel_of(host))
        self.spin_file = self._file("spin")
        self._file("console").touch()
        ours, theirs = socket.socketpair()
        our_control, their_control = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, their_control, self._file("log").open("w") as log:
            inherited = (theirs.fileno(), their_control.fileno())
            command = self._command_line(*inherited)
            self.process = Process(*command, stdout=log, stderr=log, pass_fds=inherited)
        self.channel = Channel(host.name, ours)
        self.card = Card(host.name, our_control)

    def console_text(self) -> str:
        return self._file("console").read_text(errors="replace")

    def card_counters(self) -> dict[str, int]:
        records = CARD_COUNTER.iter_unpack(self._file("counters").read_bytes())
        return {name.rstrip(b"\0").decode(): value for name, value in records if any(name)}

    def vcpu_counters(self) -> list[tuple[int, int]]:
        """For each vCPU, its instruction cost and its spin-wait instructions."""
        if not self._layout.count_instructions:
            return []
        records = VCPU_COUNTERS.iter_unpack(self._file("counts").read_bytes())
        return [(cost, spins) for cost, spins in records][: self._layout.cpus]

    def problems(self) -> list[str]:
        name = self._host.name
        return [
            *process_report(f"{name}'s QEMU", self.process, self._file("log")),
            *kernel_report(name, self.console_text()),
        ]

    def _file(self, suffix: str) -> Path:
        return self._directory / f"{self._host.name}.{suffix}"

    def _command_line(self, channel: int, control: int) -> list[Argument]:
        boot = prepare_boot_files(self.kernel)
        debug = self.kernel.name == "debug"
        iommu = debug or self._layout.iommu
        arguments = [*KERNEL_ARGUMENTS, *(["intel_iommu=on"] if iommu else [])]
        return [
            prepare_qemu().binary,
            *("-L", "/usr/share/qemu", "-L", "/usr/share/seabios"),
            *("-machine", "q35,sata=off,smbus=off", "-accel", "tcg", "-cpu", CPU_MODEL),
            *("-smp", str(self._layout.cpus), "-m", "2G" if debug else "1G"),
            *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-kernel", boot.vmlinux, "-initrd", boot.initramfs),
            *("-append", " ".join(arguments), "-serial", f"file:{self._file('console')}"),
            *(("-device", "intel-iommu,intremap=off") if iommu else ()),
            *("-virtfs", self._root()),
            *("-chardev", f"socket,id=commands,fd={channel}"),
            *("-device", "virtio-serial-pci,max_ports=2"),
            *("-device", "virtserialport,chardev=commands"),
            *("-device", self._card(control)),
            *(("-plugin", self._counter()) if self._layout.count_instructions else ()),
        ]

    def _root(self) -> str:
        return _option_list(
            *("local", "id=root", f"path={self._host.root or '/'}", "mount_tag=9p"),
            *("security_model=none", "readonly=on", "multidevs=remap"),
        )

    def _card(self, control: int) -> str:
        layout, host = self._layout, self._host
        switch_ports = [layout.switch_port(host, port) for port in layout.port_numbers]
        options = [
            f"guid={layout.guid(host):#018x}",
            *(f"cable={cable_socket(self._directory, port)}" for port in switch_ports),
            f"counters={self._file('counters')}",
            f"control={control}",
            *([] if layout.srq else ["srq=0"]),
            *(["lossless=1"] if layout.lossless else []),
            *self._for_this_host(layout.model_options),
        ]
        library = prepare_models() / layout.card.library
        return _option_list("pci-model", f"lib={library}", f"args={';'.join(options)}")

    def _counter(self) -> str:
        return _option_list(
            str(prepare_models() / "libcount.so"),
            f"counts={self._file('counts')}",
            f"spin={self.spin_file}",
            *self._for_this_host(self._layout.plugin_options),
        )

    def _for_this_host(self, options: Iterable[str]) -> list[str]:
        return [option.format(host=self._host.name) for option in options]


def _option_list(*options: str) -> str:
    return ",".join(option.replace(",", ",,") for option in options)
