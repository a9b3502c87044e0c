# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
cxx-in = $(sort $(patsubst $(src)/%,%,$(wildcard $(patsubst %,$(src)/%/*.cpp,$1))))

ccflags-y := -I$(src) -I$(src)/include

obj-m        := ib_ipoib.o
ib_ipoib-y   := ulp/module/module.o ib_ipoib_cxx.o
ib_ipoib-cxx := $(call cxx-in,ulp/*)

# The package leaves the tests out.
ifneq ($(and $(CONFIG_KUNIT),$(wildcard $(src)/tests/kunit)),)
obj-m             += ib_ipoib_test.o
ib_ipoib_test-y   := tests/kunit/c/module.o ib_ipoib_test_cxx.o
ib_ipoib_test-cxx := $(filter-out %/driver.cpp,$(ib_ipoib-cxx)) $(call cxx-in,tests/kunit)
endif

ifdef COVERAGE
include $(src)/tests/coverage/instrument.mk
endif

include $(src)/ulp/kernel/cxx.mk
