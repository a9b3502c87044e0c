# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What ethtool shows for a parent and for a child."""

import pytest

from tests.system.support import layouts

pytestmark = pytest.mark.on(*layouts.CONTRACT)


@pytest.mark.slow
@pytest.mark.row("C35", "C36")
def test_driver_information_and_the_first_counters(both):
    both("""
        $ child ib0 x && card=/sys/class/infiniband/mlx4_0
        $ for link in ib0 x; do ethtool -i $link | grep -v '^version\\|^supports-test'; done
        (alike)
        $ ethtool -i x | grep -cx -e 'driver: ib_ipoib' -e "firmware-version: $(< $card/fw_ver)"
        2
        $ [[ $card/device -ef /sys/bus/pci/devices/$(ethtool -i x | sed -n 's/^bus-info: //p') ]]
        $ echo $(ethtool -S x | sed -n 2,9p)
        rx_packets: 0 tx_packets: 0 rx_bytes: 0 tx_bytes: 0 tx_errors: 0 *
        $ echo $(ethtool -S ib0 | sed -n '2,9s/:.*//p')
        rx_packets tx_packets rx_bytes tx_bytes tx_errors rx_dropped tx_dropped multicast
    """)


@pytest.mark.slow
@pytest.mark.row("C38")
def test_coalescing(both):
    both("""
        $ child ib0 x; settings() { echo $(ethtool -c x | grep '^rx-\\(usecs\\|frames\\):'); }
        $ ethtool -C x rx-usecs 65535 rx-frames 7 && raise x && settings
        rx-usecs: 65535 rx-frames: 7
        $ ethtool -C x rx-usecs 65536; ethtool -C x rx-frames 65536; settings
        ours| *rx-usecs*65535
        EINVAL
        ours| *rx-frames*65535
        EINVAL
        rx-usecs: 65535 rx-frames: 7
        $ ethtool -C x stats-block-usecs 1 |& tail -n 1
        EINVAL
        stock$ ethtool -g x; ethtool -l x
        EOPNOTSUPP
        EOPNOTSUPP
    """)


@pytest.mark.row("C39")
def test_link_settings(both):
    """Ours adds the reason why no link is detected."""
    both("""
        $ child ib0 keyless pkey 0x8077 && ip link set keyless up && raised_child ib0 x 0x8001
        $ for link in keyless x ib1; do ethtool $link; done | sed '/Link detected/s/ (.*//'
        (alike)
        $ show {x,keyless}/{speed,duplex} && ethtool x | grep Port:
        56000 full -1 unknown
        Port: Other
    """)


@pytest.mark.slow
@pytest.mark.row("C8", "C40")
def test_offloads(both):
    both("""
        $ child ib0 x; features() { ethtool -k $1 | grep -v '^receive-hashing'; }
        $ features ib0; features x
        (alike)
        $ features x | grep '^.x-checksumming\\|ipv4\\|tx-tcp-seg\\|tx-scatter-gather:\\|vlan-chal'
        rx-checksumming: on
        tx-checksumming: on
        tx-checksum-ipv4: on
        tx-scatter-gather: on [fixed]
        tx-tcp-segmentation: on
        vlan-challenged: on [fixed]
        $ ethtool -K x rx off tx off tso off gro off > /dev/null && features x
        (alike)
    """)


@pytest.mark.slow
@pytest.mark.row("C41")
def test_a_card_without_timestamps_refuses_them(both):
    both("""
        $ child ib0 x; for link in ib0 x; do timestamping 89b0 $link; timestamping 89b1 $link; done
        EOPNOTSUPP
        EOPNOTSUPP
        EOPNOTSUPP
        EOPNOTSUPP
        $ ethtool -T ib0 | grep -v software-transmit
        (alike)
    """)
