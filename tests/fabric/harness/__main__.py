# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command line of scripts/fabric."""

import argparse
import signal
import sys
from pathlib import Path

from .errors import FabricError
from .fabric import running_fabric
from .kernels import KERNEL_NAMES, prepare_kernel
from .layout import CARDS, DRIVERS, HOST_SYNTAX, Host, Layout
from .qemu import prepare_qemu
from .scenario import SIGNAL_STATUS_BASE, run_script


def main() -> int:
    arguments = _parser().parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(SIGNAL_STATUS_BASE + received))
    try:
        status: int = arguments.action(arguments)
    except FabricError as error:
        sys.exit(f"fabric: {error}")
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fabric")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    run = commands.add_parser("run", help="boot guests and run a script against them")
    run.set_defaults(action=_run)
    run.add_argument("--kernel", choices=KERNEL_NAMES, default=Layout.kernel)
    run.add_argument("--hca", choices=CARDS, default=Layout.hca)
    run.add_argument("--cpus", type=int, default=Layout.cpus, metavar="N", help="for each guest")
    run.add_argument("--ports", type=int, default=Layout.ports, metavar="N", help="on each card")
    run.add_argument("--partitions", type=_existing, metavar="FILE", help="in OpenSM's format")
    run.add_argument("--pcap", type=Path, metavar="FILE", help="capture what crosses the switch")
    run.add_argument("--lossless", action="store_true", help="hold packets that find no buffer")
    run.add_argument("--no-srq", action="store_true", help="cards without shared receive queues")
    run.add_argument("--iommu", action="store_true", help="put the cards behind an IOMMU")
    run.add_argument(
        "--model", action="append", default=[], metavar="KEY=VALUE", help="an option for the cards"
    )
    run.add_argument(
        "--host",
        action="append",
        required=True,
        metavar=HOST_SYNTAX,
        help=f"two to four times; DRIVER is one of {', '.join(DRIVERS)}",
    )
    run.add_argument("script", type=_existing, metavar="SCRIPT", help="run with bash")
    run.add_argument("arguments", nargs="*", default=[], metavar="ARGUMENT", help="for SCRIPT")

    kernel = commands.add_parser("kernel", help="prepare a kernel, and print KDIR and KSRC")
    kernel.set_defaults(action=_print_kernel)
    kernel.add_argument("name", choices=KERNEL_NAMES)

    qemu = commands.add_parser("qemu", help="prepare QEMU, and print QEMU_SRC")
    qemu.set_defaults(action=_print_qemu)
    return parser


def _existing(name: str) -> Path:
    path = Path(name)
    if not path.exists() or path.is_dir():
        raise argparse.ArgumentTypeError(f"there is no file {name}")
    return path


def _run(arguments: argparse.Namespace) -> int:
    layout = Layout(
        hosts=tuple(map(Host.parse, arguments.host)),
        kernel=arguments.kernel,
        hca=arguments.hca,
        cpus=arguments.cpus,
        ports=arguments.ports,
        partitions=arguments.partitions,
        pcap=arguments.pcap,
        lossless=arguments.lossless,
        srq=not arguments.no_srq,
        iommu=arguments.iommu,
        model_options=tuple(arguments.model),
    )
    with running_fabric(layout) as fabric:
        return run_script(fabric, arguments.script, arguments.arguments)


def _print_kernel(arguments: argparse.Namespace) -> int:
    kernel = prepare_kernel(arguments.name)
    print(f"KDIR={kernel.kdir}\nKSRC={kernel.source}")
    return 0


def _print_qemu(arguments: argparse.Namespace) -> int:
    print(f"QEMU_SRC={prepare_qemu().source}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
