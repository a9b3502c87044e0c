# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Programs that the system tests run in guests: make O=DIR

CXXFLAGS := -std=c++20 -O2 -Wall -Wextra -Werror -MMD
PROGRAMS := $(patsubst %.cpp,$(O)/%,$(wildcard *.cpp))

all: $(PROGRAMS)

$(O)/flagcheck: CXXFLAGS += -mno-red-zone
$(O)/traffic $(O)/frames $(O)/rtlink: LDLIBS := -static-libstdc++ -static-libgcc
$(O)/udsend $(O)/cmpeer: LDLIBS := -libverbs

$(O)/%: %.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $< -o $@ $(LDLIBS)

$(O)/udwatch: LDLIBS := -libverbs

-include $(PROGRAMS:=.d)
