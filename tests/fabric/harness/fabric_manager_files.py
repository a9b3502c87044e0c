# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Writes opa-fm's files: Debian's configuration, changed for a small fabric, and its LIDs."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from .errors import FabricError
from .layout import Layout
from .partitions import KEY_MASK, Partition

STATE = "/run/opa-fm"
SWITCH = {"NodeGUID": "0x02000000ffff0000", "NodeDesc": "switch model"}
MTUS = {4: 2048, 5: 4096, 6: 8192, 7: 10240}
DEFAULT_MTU_CODE = 4
# Omni-Path keeps OpenSM's default key for management. The first that is free stands in for it.
DEFAULT_KEYS = (0x0001, 0x7FFE)
SETTINGS = {
    "Common/Shared/SubnetSize": 40,
    "Common/Shared/CoreDumpLimit": 0,
    "Common/Shared/LogFile": f"{STATE}/log",
    "Common/Shared/LogMode": 2,  # to the file alone
    "Common/Pm/Start": 0,
    # Its own limits would take a slow guest for a missing one, and tests for a bad cable.
    "Common/Sm/MinRespTimeout": 0,
    "Common/Sm/RespTimeout": 1000,
    "Common/Sm/LongTermPortQuarantine/Enable": 0,
    # Otherwise it leaves a withdrawn key at the end of a port's table.
    "Common/Sm/ForceAttributeRewrite": 1,
    # Otherwise it keeps whichever LIDs it finds on the ports.
    "Common/Sm/LidStrategy": "Topology",
    "Common/Sm/PreDefinedTopology/FieldEnforcement/NodeGUID": "Disabled",
    "Common/Sm/PreDefinedTopology/FieldEnforcement/PortGUID": "Disabled",
    "Fm/Sm/PreDefinedTopology/Enable": 1,
    "Fm/Sm/PreDefinedTopology/TopologyFilename": f"{STATE}/topology",
}


def configuration(debians: Path, partitions: list[Partition]) -> str:
    root = ElementTree.parse(debians).getroot()
    for path, value in SETTINGS.items():
        _element(root, path).text = str(value)
    fabrics = _element(root, "Common/VirtualFabrics")
    multicast = _element(root, "Common/Sm/Multicast")
    fabrics[:] = [fabric for fabric in fabrics if fabric.findtext("Name") == "Admin"]
    multicast[:] = [setting for setting in multicast if setting.tag != "MulticastGroup"]
    keys = [partition.key for partition in partitions]
    default_key = next(key for key in DEFAULT_KEYS if key not in keys)
    for partition in partitions:
        _add_partition(root, partition, default_key if partition.key == KEY_MASK else partition.key)
    return ElementTree.tostring(root, encoding="unicode")


def topology(layout: Layout, switch_lid: int) -> str:
    """The hosts' LIDs follow the switch's."""
    root = Element("Topology")
    switch = _add(_element(root, "Nodes/Switches"), "Node", **SWITCH)
    _add(switch, "Port", PortNum=0, LID=hex(switch_lid), LMC=0)
    for host in layout.hosts:
        card = {"NodeGUID": hex(layout.guid(host) + 1), "NodeDesc": host.name}
        node = _add(_element(root, "Nodes/FIs"), "Node", **card)
        _add(node, "Port", PortNum=1, LID=hex(switch_lid + layout.host_number(host)), LMC=0)
        switch_port = layout.switch_port(host, port=1)
        _add(switch, "Port", PortNum=switch_port)
        link = _add(_element(root, "LinkSummary"), "Link")
        _add(link, "Port", **card, NodeType="FI", PortNum=1)
        _add(link, "Port", **SWITCH, NodeType="SW", PortNum=switch_port)
    return ElementTree.tostring(root, encoding="unicode")


def _add_partition(root: Element, partition: Partition, key: int) -> None:
    name = "Default" if partition.key == KEY_MASK else f"Key{key:04x}"
    fabric = _add(
        _element(root, "Common/VirtualFabrics"),
        "VirtualFabric",
        Name=name,
        Enable=1,
        PKey=hex(key),
        Security=int(not all(partition.members.values())),
        Application="Networking",
    )
    SubElement(fabric, "Application").text = "AllOthers"
    for guid, full in partition.members.items():
        group = "All" if guid is None else f"{name}Port{guid:x}"
        if guid is not None:
            groups = _element(root, "Common/DeviceGroups")
            _add(groups, "DeviceGroup", Name=group, PortGUID=hex(guid))
        SubElement(fabric, "Member" if full else "LimitedMember").text = group
    if not partition.ipoib:
        return
    mtu = partition.group.get("mtu", DEFAULT_MTU_CODE)
    if mtu not in MTUS:
        raise FabricError(f"mtu={mtu} in the partition file: Omni-Path has 4 to 7")
    _add(
        _element(root, "Common/Sm/Multicast"),
        "MulticastGroup",
        Create=1,
        VirtualFabric=name,
        MTU=MTUS[mtu],
        Rate="25g",
        QKey=hex(partition.group.get("Q_Key", 0)),
        TClass=hex(partition.group.get("TClass", 0)),
    )


def _element(parent: Element, path: str) -> Element:
    """Makes it if it is missing."""
    for tag in path.split("/"):
        child = parent.find(tag)
        parent = SubElement(parent, tag) if child is None else child
    return parent


def _add(parent: Element, tag: str, **fields: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in fields.items():
        SubElement(element, name).text = str(value)
    return element
