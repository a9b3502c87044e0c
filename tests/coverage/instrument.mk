# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Kbuild includes this for COVERAGE=1. It needs no support from the kernel.

# Early inlining would credit a function's lines to its callers.
coverage-flags := -fprofile-arcs -ftest-coverage -fprofile-info-section -fprofile-update=atomic \
		  -fno-early-inlining

$(foreach module,$(basename $(obj-m)),$(eval $(module)-y += tests/coverage/dump.o))
ldflags-y += -T $(src)/tests/coverage/objects.lds
CFLAGS_ulp/module/module.o += -Dinit_module=covered_init -Dcleanup_module=covered_exit
