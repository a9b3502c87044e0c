# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A firmware file for the Omni-Path card. The driver insists on one, and the model runs none."""

import struct
from pathlib import Path

from . import cache

FIRMWARE_FILE = "/lib/firmware/hfi_dc8051.bin"

MODULE_TYPE, HEADER_VERSION, VENDOR = 6, 0x10000, 0x8086
# All in 32-bit words. The key and the signature lie inside the header; a second key and two
# words follow it, which the stated size leaves out.
HEADER, KEY, EXPONENT, CODE = 161, 64, 1, 2
UNSTATED = KEY + 2


def firmware() -> Path:
    size = HEADER + CODE
    fields = (MODULE_TYPE, HEADER, HEADER_VERSION, 0, VENDOR, 0, size, KEY, KEY, EXPONENT)
    image = struct.pack("<10I", *fields).ljust(4 * (size + UNSTATED), b"\0")

    def write(directory: Path) -> None:
        (directory / "image").write_bytes(image)

    return cache.entry("hfi1-firmware", [image.hex()], write) / "image"
