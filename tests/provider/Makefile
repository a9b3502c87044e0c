# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Builds the test provider: make KDIR=HEADERS O=DIR

# Kbuild gives O a meaning of its own.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O

# Kbuild writes beside the sources, so it works on links to them.
module:
	@mkdir -p $(O)
	@cp -sf $(CURDIR)/Kbuild $(wildcard $(CURDIR)/*.[ch]) $(O)
	+@$(MAKE) -C $(KDIR) M=$(O) modules

.PHONY: module
