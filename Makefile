# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
#   KDIR  headers of the target kernel (default: the running kernel's)
#   KSRC  source of exactly that kernel, as a tree or a tarball (default: Debian's package)
#   O     where the modules and everything else that is built go (default: build/modules)

KDIR       ?= /lib/modules/$(shell uname -r)/build
series      = $(shell grep -o '^[0-9]*\.[0-9]*' $(KDIR)/include/config/kernel.release)
KSRC       ?= /usr/src/linux-source-$(series).tar.xz
O          ?= build/modules
CLANG_TIDY ?= clang-tidy-19
PYTHON     := /usr/bin/python3

out    := $(abspath $(O))
kbuild  = $(MAKE) --no-print-directory -C $(KDIR)

# Kbuild gives O a meaning of its own.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

ifeq ($(origin KDIR)$(wildcard $(KDIR)),file)
# Containers and build hosts have no headers for the kernel that they run.
modules ulp mlx4 tidy:
	@echo "The running kernel has no headers here, so the target is Debian's 6.12. KDIR selects another."
	@kernel=$$(scripts/fabric kernel 6.12) && $(MAKE) --no-print-directory $$kernel O=$(O) $@
else
modules: ulp mlx4

# Kbuild writes beside the sources, so it works on a tree of links to them.
ulp:
	@mkdir -p $(out)/tree/tests $(out)/tree/scripts
	@find $(out)/tree -xtype l -delete
	@cp -Rsf $(CURDIR)/Kbuild $(CURDIR)/include $(CURDIR)/ulp $(out)/tree
	@cp -Rsf $(CURDIR)/tests/kunit $(out)/tree/tests
	@cp -Rsf $(CURDIR)/scripts/bindgen $(out)/tree/scripts
	+@$(kbuild) M=$(out)/tree modules
	@cp -u $(out)/tree/*.ko $(out)

# After ulp, which must not fail for want of the kernel's source.
mlx4: $(out)/mlx4/Makefile
	@cp -sf $(wildcard $(CURDIR)/hw/mlx4/*.[ch]) $(out)/mlx4
	+@$(kbuild) M=$(out)/mlx4 CONFIG_MLX4_INFINIBAND=m KCPPFLAGS=-I$(CURDIR)/include modules
	@cp -u $(out)/mlx4/mlx4_ib.ko $(out)

$(out)/mlx4/Makefile: scripts/provider-source $(wildcard hw/mlx4/patches/*) $(out)/target | ulp
	@scripts/provider-source mlx4 $(KDIR) $(KSRC) $(@D)

# Changes when the build is pointed at another kernel or source.
$(out)/target: FORCE
	@mkdir -p $(@D)
	@echo $(KDIR) $(KSRC) | cat - $(KDIR)/include/config/kernel.release > $@.new
	@cmp -s $@.new $@ || cp $@.new $@

tidy: ulp
	+@$(kbuild) M=$(out)/tree CLANG_TIDY=$(CLANG_TIDY) TIDY_CONFIG=$(CURDIR)/ulp/.clang-tidy modules
endif

demo:
	@scripts/setup
	@$(PYTHON) -m tests.bench.demo

bench:
	@scripts/setup
	@$(PYTHON) -m tests.bench.suite $(ARGS)

profile:
	@scripts/setup
	@$(PYTHON) -m tests.bench.profile $(ARGS)

kunit:
	@scripts/setup
	@scripts/kunit

test:
	@scripts/test

test-full:
	@scripts/test --full

clean:
	rm -rf build

.PHONY: modules ulp mlx4 tidy demo bench profile kunit test test-full clean FORCE
