# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Partition files in OpenSM's format are translated for opa-fm, or refused."""

from xml.etree import ElementTree

import pytest

from tests.fabric.harness import FabricError
from tests.fabric.harness.fabric_manager_files import configuration
from tests.fabric.harness.partitions import parse_partitions
from tests.fabric.harness.subnet_manager import unpacked

pytestmark = pytest.mark.slow


def translate(text):
    debians = unpacked("opa-fm") / "etc/opa-fm/opafm.xml"
    return ElementTree.fromstring(configuration(debians, parse_partitions(text)))


def values(root, path):
    return [element.text for element in root.iterfind(f".//{path}")]


def test_keys_groups_and_members_carry_over():
    root = translate(
        "# A comment\nDefault=0x7fff,ipoib,mtu=6:ALL=full;\n"
        "Pair = 0x8005, ipoib, Q_Key=0x12 : 0x101=full, 0x201;\nBare=6:ALL=full;"
    )
    assert values(root, "VirtualFabric/PKey") == ["0x7fff", "0x1", "0x5", "0x6"]
    assert values(root, "MulticastGroup/MTU") == ["8192", "2048"]
    assert values(root, "MulticastGroup/QKey") == ["0x0", "0x12"]
    (limited,) = values(root, "VirtualFabric[PKey='0x5']/LimitedMember")
    assert values(root, f"DeviceGroup[Name='{limited}']/PortGUID") == ["0x201"]


def test_the_default_partition_makes_way_for_key_1():
    root = translate("Default=0x7fff,ipoib:ALL=full;One=1,ipoib:ALL=full;")
    assert values(root, "VirtualFabric[Name='Default']/PKey") == ["0x7ffe"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("Default=0x7fff,ipoib", "'Default=0x7fff,ipoib'"),
        ("A=1,rate=6:ALL=full;", "'rate=6'"),
        ("A=1:SELF=full;", "'SELF=full'"),
        ("A=1,ipoib,mtu=3:ALL=full;", "has 4 to 7"),
    ],
)
def test_what_cannot_be_translated_is_refused(text, message):
    with pytest.raises(FabricError, match=message):
        translate(text)
