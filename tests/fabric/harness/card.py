# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Tells a guest's card to go wrong. docs/model.md says what each fault does."""

import socket
import threading

from .errors import FabricError, FaultRefused

DIRECTIONS = ("send", "receive")
FEATURES = ("hashing", "tx-checksum", "rx-checksum", "lso", "none")
ANSWER_BYTES = 512


class Card:
    def __init__(self, name: str, control: socket.socket) -> None:
        self._name, self._control = name, control
        self._dialogue = threading.Lock()

    def set_stalled(self, stalled: bool) -> None:
        self._inject(f"stall {'on' if stalled else 'off'}")

    def set_congested(self, congested: bool) -> None:
        self._inject(f"congest {'on' if congested else 'off'}")

    def crash(self) -> None:
        self._inject("fatal")

    def fail_qps(self) -> None:
        self._inject("qp-error")

    def fail_cq(self, direction: str) -> None:
        self._inject(f"cq-error {direction}")

    def break_feature(self, feature: str) -> None:
        """Mends the one that was broken before."""
        self._inject(f"break {feature}")

    def close(self) -> None:
        self._control.close()

    def _inject(self, fault: str) -> None:
        try:
            with self._dialogue:
                self._control.send(fault.encode())
                answer = self._control.recv(ANSWER_BYTES).decode()
        except ConnectionError:
            answer = ""
        if not answer:
            raise FabricError(f"{self._name}'s card: the guest has stopped")
        if answer != "ok":
            raise FaultRefused(f"{self._name}'s card: {answer}")
