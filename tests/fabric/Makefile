# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Builds the card models, the switch, the instruction counter and the load generator.
#   make O=DIR QEMU_SRC=DIR [all|check|tidy]
O ?= ../../build/fabric
QEMU_SRC ?= $(error set QEMU_SRC to QEMU's source tree)
CLANG_TIDY ?= clang-tidy-19

OPTIMISE ?= -O2
LANGUAGE := -std=c++20 -Wall -Wextra -Werror -D_GLIBCXX_ASSERTIONS -I.
# QEMU's directory goes last, because it has a ctype.h of its own.
$(O)/obj/counter/plugin.%: LANGUAGE += -idirafter $(QEMU_SRC)/include/qemu
$(O)/obj/unit/%: OPTIMISE := -O0

vpath bench/%.cpp ..
IB := $(wildcard ib/*.cpp)
MLX4 := $(wildcard mlx4/*.cpp)
HFI1 := $(wildcard hfi1/*.cpp)
SWITCH := $(wildcard switch/*.cpp opa/*.cpp)
COUNTER := $(wildcard counter/*.cpp)
NETLOAD := $(patsubst ../%,%,$(wildcard ../bench/*.cpp))
UNIT := $(wildcard unit/*.cpp)
SOURCES := $(IB) $(MLX4) $(HFI1) $(SWITCH) $(COUNTER) $(NETLOAD) $(UNIT)
ENTRY_POINTS := mlx4/entry.cpp hfi1/entry.cpp switch/main.cpp counter/plugin.cpp
objects = $(patsubst %.cpp,$(O)/obj/%.o,$(1))

.PHONY: all check tidy
.DELETE_ON_ERROR:
all: $(addprefix $(O)/,libcx3.so libhfi1.so ibswitch libcount.so netload)

check: $(O)/fabric-unit
	$<

tidy: $(patsubst %.cpp,$(O)/obj/%.tidy,$(SOURCES))

$(O)/libcx3.so: $(call objects,$(IB) $(MLX4))
$(O)/libhfi1.so: $(call objects,$(IB) $(HFI1) opa/wire.cpp)
$(O)/libcx3.so $(O)/libhfi1.so: LINK := -shared -Wl,-z,defs
$(O)/ibswitch: $(call objects,$(IB) $(SWITCH))
$(O)/libcount.so: $(call objects,$(COUNTER) ib/posix.cpp)
$(O)/libcount.so: LINK := -shared
$(O)/netload: $(call objects,$(NETLOAD) ib/posix.cpp)
$(O)/netload: LINK := -static -pthread
$(O)/fabric-unit: $(call objects,$(UNIT) $(filter-out $(ENTRY_POINTS),$(IB) $(MLX4) $(HFI1) $(SWITCH) $(COUNTER)))
$(O)/fabric-unit: LINK := -lgtest_main -lgtest -pthread

# By way of a new file, so that a running guest keeps the library that it has loaded.
$(addprefix $(O)/,libcx3.so libhfi1.so ibswitch libcount.so netload fabric-unit):
	$(CXX) $^ $(LINK) -o $@.new && mv $@.new $@

$(O)/obj/%.o: %.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(LANGUAGE) $(OPTIMISE) -fPIC -fvisibility=hidden -MMD -MP -MT '$@ $(@:.o=.tidy)' -c $< -o $@

$(O)/obj/%.tidy: %.cpp .clang-tidy | $(O)/obj/%.o
	$(CLANG_TIDY) --quiet --config-file=.clang-tidy $< -- $(LANGUAGE)
	@touch $@

-include $(patsubst %.cpp,$(O)/obj/%.d,$(SOURCES))
