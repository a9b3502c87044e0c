# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The fuzzers: make O=DIR BINDINGS=DIR [ULP=DIR]

ULP      := ../../ulp
CXX      := clang++-19
CXXFLAGS := -std=gnu++20 -O1 -gline-tables-only -Wall -Wextra -Werror -MD -nostdinc \
	    -Wno-missing-field-initializers -fno-exceptions -fno-rtti -I$(ULP) -I$(BINDINGS) \
	    -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZERS  := $(patsubst %.cpp,$(O)/%,$(wildcard *.cpp))

all: $(FUZZERS)

$(O)/%: %.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $< -o $@

-include $(FUZZERS:=.d)
