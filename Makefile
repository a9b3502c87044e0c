# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
#   KDIR  headers of the target kernel (default: the running kernel's)
#   KSRC  source of exactly that kernel, as a tree or a tarball (default: Debian's package)
#   O     where the modules and everything else that is built go (default: build/modules)
#
# docs/install.md has the variables of `deb`, `install` and `uninstall`, and docs/testing.md those
# of `soak` and `coverage`.

# Each has its files and patches in hw/NAME.
providers   := mlx4 hfi1
mlx4-module := mlx4_ib
mlx4-config := CONFIG_MLX4_INFINIBAND
hfi1-module := hfi1
hfi1-config := CONFIG_INFINIBAND_HFI1

KDIR       ?= /lib/modules/$(shell uname -r)/build
series      = $(shell grep -o '^[0-9]*\.[0-9]*' $(KDIR)/include/config/kernel.release)
KSRC       ?= /usr/src/linux-source-$(series).tar.xz
O          ?= build/modules
DEB_DIR    ?= build
CLANG_TIDY ?= clang-tidy-19
PYTHON     := /usr/bin/python3

version  = $(shell sed -n 's/^.define IPOIB_VERSION "\(.*\)"/\1/p' ulp/module/module.h)
out     := $(abspath $(O))
again    = $(MAKE) --no-print-directory O=$(O)
kbuild   = $(MAKE) --no-print-directory -C $(KDIR)

provider-files := $(foreach provider,$(providers),$(out)/$($(provider)-module).ko)

# Kbuild gives O a meaning of its own.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

ifeq ($(origin KDIR)$(wildcard $(KDIR)),file)
# Containers and build hosts have no headers for the kernel that they run.
modules ulp $(providers) tidy:
	@echo "The running kernel has no headers here, so the target is Debian's 6.12. KDIR selects another."
	@kernel=$$(scripts/fabric kernel 6.12) && $(again) $$kernel $@
else
# The providers come second: ib_ipoib must not fail for want of the kernel's source.
modules: ulp
	+@$(again) $(providers)

# Kbuild writes beside the sources, so it works on a tree of links to them.
ulp:
	@mkdir -p $(out)/tree/tests $(out)/tree/scripts
	@find $(out)/tree -xtype l -delete
	@cp -Rsf $(CURDIR)/Kbuild $(CURDIR)/include $(CURDIR)/ulp $(out)/tree
	@$(foreach part,$(wildcard tests/kunit tests/coverage),cp -Rsf $(CURDIR)/$(part) $(out)/tree/tests;)
	@cp -Rsf $(CURDIR)/scripts/bindgen $(out)/tree/scripts
	+@$(kbuild) M=$(out)/tree modules
	@cp -u $(out)/tree/*.ko $(out)

$(providers): %: $(out)/%/Makefile
	@cp -sf $(wildcard $(CURDIR)/hw/$@/*.[ch]) $(out)/$@
	+@$(kbuild) M=$(out)/$@ $($@-config)=m KCPPFLAGS=-I$(CURDIR)/include modules
	@cp -u $(out)/$@/$($@-module).ko $(out)

$(providers:%=$(out)/%/Makefile): $(out)/%/Makefile: scripts/provider-source \
				  $(wildcard hw/*/patches/*) $(out)/target
	@scripts/provider-source $* $(KDIR) $(KSRC) $(@D)

# Changes when the build is pointed at another kernel or source.
$(out)/target: FORCE
	@mkdir -p $(@D)
	@echo $(KDIR) $(KSRC) | cat - $(KDIR)/include/config/kernel.release \
		$(wildcard $(KDIR)/include/generated/package.h) > $@.new
	@cmp -s $@.new $@ || cp $@.new $@

tidy: ulp
	+@$(kbuild) M=$(out)/tree CLANG_TIDY=$(CLANG_TIDY) TIDY_CONFIG=$(CURDIR)/ulp/.clang-tidy modules
endif

# A provider that cannot be built stays stock, and has said why.
install:
	@scripts/install-modules check $(KDIR)
	+@$(again) ulp
	@rm -f $(provider-files)
	+@for provider in $(providers); do $(again) $$provider || true; done
	@scripts/install-modules install $(KDIR) $(out)/ib_ipoib.ko $(provider-files)

uninstall:
	@scripts/install-modules uninstall

deb:
	@debian/build $(version) $(DEB_DIR) \
		$(foreach provider,$(providers),$(provider):$($(provider)-module))

demo:
	@scripts/setup
	@$(PYTHON) -m tests.bench.demo $(HCA:%=--hca %)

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

soak:
	@scripts/setup
	@$(PYTHON) -m tests.system.chaos.soak $(MINUTES:%=--minutes %) $(SEED:%=--seed %) $(HCA:%=--hca %)

coverage:
	@scripts/setup
	@$(PYTHON) -m tests.coverage $(ARGS)

clean:
	rm -rf build

.PHONY: modules ulp $(providers) tidy install uninstall deb demo bench profile kunit test test-full
.PHONY: soak coverage clean FORCE
