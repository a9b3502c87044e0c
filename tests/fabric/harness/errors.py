# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The one exception that the harness raises on purpose."""


class FabricError(Exception):
    """A failure whose message is all that a user needs."""


class FaultRefused(FabricError):
    """A card does not have that fault, or has nothing that it could strike."""
