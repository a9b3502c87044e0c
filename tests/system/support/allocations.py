# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Chooses which of the debug kernel's allocations its fault injection may fail."""

from tests.system.support.hosts import changed


def sleeping_allocations_fail(subject):
    """Of the slabs only kmalloc's: the checkers' own would multiply the rounds."""

    def settings(on):
        return (
            "set -e; cd /sys/kernel/debug; "
            "echo 0 | tee {failslab,fail_page_alloc}/verbose; "
            f"echo {not on:d} | tee {{failslab,fail_page_alloc}}/ignore-gfp-wait "
            "fail_page_alloc/min-order; "
            f"echo {on:d} | tee failslab/cache-filter /sys/kernel/slab/kmalloc-*/failslab"
        )

    return changed(subject, settings(True), settings(False))


def sparing_the_dma_checker(guest):
    """From failslab. It keeps its records in a radix tree, and ends if that cannot grow."""
    marks = "/sys/kernel/debug/failslab/cache-filter /sys/kernel/slab/*/failslab"
    spare = "echo 0 > /sys/kernel/slab/radix_tree_node/failslab"
    return changed(guest, f"echo 1 | tee {marks} && {spare}", f"echo 0 | tee {marks}")
