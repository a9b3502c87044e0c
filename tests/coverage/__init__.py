# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Measures which lines of the driver the tests run, by gcov in the guests."""
