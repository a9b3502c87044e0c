# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Connected mode on the wire."""

import pytest

from tests.system.support import layouts
from tests.system.contract.transcript import driver_of, each_with_other
from tests.system.support.hosts import lid, qpn

pytestmark = [pytest.mark.slow, pytest.mark.on(*layouts.CONTRACT)]

SERVICE_PREFIX, RECEIVE_SIZE = 0x1000_0000_0000_0000, 65524
REQUEST_DATA, REPLY_DATA = 140, 36
# Transport and RNR retries that a request asks for.
RETRIES = {"stock": (0, 0), "ours": (7, 6)}
# For the answer to a request, and to a reply.
TIMEOUTS = {"stock": [20, 20], "ours": [18, 20]}


def is_the_ping(packet):
    return b"\xfe\xed" * 4 in packet.data


def offer(packet, start):
    return packet.number(start + 1, 3), packet.number(start + 4, 4)


@pytest.mark.row("C21", "C57", "C58", "C59", "C60", "C61", "C64")
def test_each_host_opens_uses_and_closes_a_connection_of_its_own(fabric, both, capture):
    both("$ echo connected > ib0/mode")
    both("$ reach -M do -s 9000 192.0.2.$other")
    both("$ ((me == 2)) || echo datagram > ib0/mode")
    both("$ await eval '(( $(rdma resource show qp type RC | wc -l) == 1 ))'")
    both("$ echo datagram > ib0/mode")
    both("$ await not eval 'rdma resource show qp type RC | grep -q .'")

    for guest, other in each_with_other(fabric):
        (request,), (reply,) = capture.sent(lid(guest), "REQ"), capture.sent(lid(other), "REP")
        assert request.number(8, 8) == SERVICE_PREFIX | qpn(other)
        assert offer(request, REQUEST_DATA) == (qpn(guest), RECEIVE_SIZE)
        assert offer(reply, REPLY_DATA) == (qpn(other), RECEIVE_SIZE)

        retries = request.number(47) & 7, request.number(50) & 7
        assert retries == RETRIES[driver_of(guest)]
        assert reply.number(27) >> 5 == (6 if driver_of(other) == "ours" else retries[1])
        timeouts, repeats = [request.number(at) >> 3 for at in (43, 47)], request.number(51) >> 4
        assert (timeouts, repeats) == (TIMEOUTS[driver_of(guest)], 15)

        messages = capture.sent(lid(guest), "message")
        assert {message.destination_qpn for message in messages} == {reply.number(12, 3)}
        (closing,) = capture.sent(lid(guest), "DREQ", lambda it: it.data[:4] == request.data[:4])
        capture.sent(lid(other), "DREP", lambda it: it.transaction == closing.transaction)


@pytest.mark.row("C57")
@pytest.mark.parametrize("opener", [1, 2], ids=["stock", "ours"])
def test_datagram_mode_accepts_a_connection_and_answers_by_datagram(fabric, both, capture, opener):
    both("""
        $ ((me != opener)) || { echo connected > ib0/mode && reach -p feed 192.0.2.$other; }
    """, opener=opener)
    both("""
        $ echo datagram > ib0/mode && await not eval 'rdma resource show qp type RC | grep -q .'
    """)
    for number, guest in enumerate(fabric.guests, start=1):
        used, unused = ("message", "datagram")[:: 1 if number == opener else -1]
        assert capture.sent(lid(guest), used, is_the_ping)
        assert not capture.sent(lid(guest), unused, is_the_ping, at_least=0)
