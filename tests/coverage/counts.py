# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turns what dump.c wrote in the guests into the lines of ulp/ that ran."""

import base64
import gzip
import io
import json
import struct
import subprocess
from collections import defaultdict
from pathlib import Path

from tests.fabric.harness import Fabric
from tests.fabric.harness.paths import REPO

DUMP_PATH = "/run/coverage"
PATH_BYTES, HEADER_BYTES = 512, 16
WORD = struct.Struct("<I")
END = WORD.pack(0)

Lines = dict[Path, dict[int, bool]]  # for each source, whether each line with code ran


class Counts:
    """gcov adds up the records that a file has for one function, so dumps are just joined."""

    def __init__(self) -> None:
        self._files: dict[Path, bytearray] = {}

    def collect(self, fabric: Fabric) -> None:
        """Leaves the guests without our driver. One that has crashed adds nothing."""
        for guest in fabric.guests:
            if not guest.host.stock_ipoib and not guest.machine.problems():
                packed = guest.run(f"rmmod ib_ipoib; gzip -1 < {DUMP_PATH} | base64")
                self.add(gzip.decompress(base64.b64decode(packed)))

    def add(self, dump: bytes) -> None:
        stream = io.BytesIO(dump)
        while name := stream.read(PATH_BYTES).rstrip(b"\0").decode():
            contents = self._files.setdefault(Path(name), bytearray(stream.read(HEADER_BYTES)))
            while (tag := stream.read(WORD.size)) != END:
                size = stream.read(WORD.size)
                contents += tag + size + stream.read(*WORD.unpack(size))

    def lines(self) -> Lines:
        found: Lines = defaultdict(lambda: defaultdict(bool))
        # One at a time, or gcov would mix up the builds for different kernels.
        for path, contents in self._files.items():
            path.write_bytes(contents + END)
            printed = subprocess.check_output(["gcov", "--json-format", "--stdout", path])
            for file in json.loads(printed)["files"]:
                source = Path(file["file"]).resolve()
                if source.is_relative_to(REPO / "ulp"):
                    for line in file["lines"]:
                        found[source.relative_to(REPO)][line["line_number"]] |= line["count"] > 0
        return found
