# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Raises storm after storm on the debug kernel. Each has the seed after the last one's."""

import argparse
import dataclasses
import itertools
import random
import time

from tests.fabric.harness import running_fabric
from tests.system.chaos.storms import chaos
from tests.system.support import layouts
from tests.system.support.hosts import equip, programs

LAYOUTS = {"mlx4": "connected-debug", "hfi1": "hfi1-chaos"}
# With four there are more ways to arrange the queues.
CPUS = 4


def soak(fabric, first_seed, minutes):
    fabric.on_each(equip)
    with chaos(fabric, fabric["subject"]) as storm:
        end = time.monotonic() + 60 * minutes
        for seed in itertools.count(first_seed):
            storm(seed)
            if time.monotonic() >= end:
                return seed - first_seed + 1


def main():
    parser = argparse.ArgumentParser(prog="make soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="0 raises one storm")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    parser.add_argument("--hca", choices=LAYOUTS, default="mlx4")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    programs()
    layout = dataclasses.replace(layouts.BY_NAME[LAYOUTS[options.hca]], cpus=CPUS)
    with running_fabric(layout) as fabric:
        storms = soak(fabric, options.seed, options.minutes)
    print(f"passed {storms} storms from seed {options.seed}")


if __name__ == "__main__":
    main()
