# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Runs a test in each mode. It is for the layouts whose tests need not restore the mode."""

import pytest

from tests.system.support.connections import set_modes


def _set_mode(fabric, mode):
    set_modes(fabric, dict.fromkeys(fabric.guests, mode))
    return mode


@pytest.fixture(params=["datagram", pytest.param("connected", marks=pytest.mark.slow)])
def mode(request, fabric):
    return _set_mode(fabric, request.param)


@pytest.fixture
def datagram(fabric):
    _set_mode(fabric, "datagram")


@pytest.fixture(params=["subject", "twin"])
def victim(request, fabric):
    """Our driver on our provider, and on the stock one."""
    return fabric[request.param]
