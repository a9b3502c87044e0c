# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A card that stops sending."""

import pytest

from tests.system.support import layouts


@pytest.mark.slow
@pytest.mark.row("C71", "D7")
# 6.1 reports any driver's transmit timeout as a kernel warning, which fails a run.
@pytest.mark.on(layouts.CONTRACT[0])
def test_a_transmit_timeout_restarts_the_link(fabric, both):
    both("$ child ib1 lowered pkey 0x8001 && reach 198.51.100.$other")
    for guest in fabric.guests:
        guest.card.set_stalled(True)
    both("""
        $ timeouts() { cat ib1/queues/tx-*/tx_timeout; }; note timeouts timeouts
        $ fill() { frames send cooked ib1 8035 $(< ib1/broadcast) {10..99}; }
        $ await eval 'fill; ! unchanged timeouts timeouts'
    """)
    for guest in fabric.guests:
        guest.card.set_stalled(False)
    both("""
        $ reach 198.51.100.$other && reach 192.0.2.$other
        stock$ await is lowered/flags 0x1003
        ours$ show lowered/flags
        0x1002
    """)
