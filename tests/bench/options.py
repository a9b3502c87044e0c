# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command-line options that the benchmark's programs share."""

import argparse
import sys
from collections.abc import Callable
from typing import NoReturn

from tests.fabric.harness import FabricError
from tests.fabric.harness.kernels import HEADERS_META_PACKAGES

from .rig import TIMINGS, Method
from .variants import DRIVER_SYNTAX, OURS, Setup, Variant, variants


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def common_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--ours", default=OURS, metavar=DRIVER_SYNTAX, help=f"default: {OURS}")
    parser.add_argument("--tune", default="", metavar="COMMAND", help="run on our hosts once up")
    parser.add_argument("--kernel", choices=HEADERS_META_PACKAGES, default=Method.kernel)
    parser.add_argument("--timing", choices=TIMINGS, default=Method.timing, help="of the card")
    parser.add_argument("--shrink", type=positive, default=1, metavar="N", help="divides volumes")
    return parser


def chosen_method(options: argparse.Namespace) -> Method:
    return Method(options.kernel, options.timing, shrink=options.shrink)


def chosen_variants(options: argparse.Namespace) -> dict[str, Variant]:
    return variants(Setup.parse(options.ours, options.tune))


def run_program(name: str, main: Callable[[], int | None]) -> NoReturn:
    try:
        sys.exit(main())
    except FabricError as error:
        sys.exit(f"{name}: {error}")
