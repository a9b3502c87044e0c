# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# For each MODULE in obj-m, builds MODULE_cxx.o from the C++ sources in $(MODULE-cxx).
#
#   api.c -> api.probe.o -+-> bindings.hpp -> *.cpp -> *.ir.o -+-> MODULE.lto.o -> MODULE_cxx.o
#                         +-> glue.c ------------> glue.ir.o --+

gen         := $(obj)/generated
bindgen      = READELF=$(READELF) PYTHONPATH=$(src)/scripts $(PYTHON3) -B -m bindgen
cxx-modules := $(basename $(notdir $(obj-m)))
cxx-sources := $(sort $(foreach module,$(cxx-modules),$($(module)-cxx)))

targets += $(cxx-sources:.cpp=.ir.o) $(cxx-modules:=.lto.o) $(cxx-modules:=_cxx.o) \
	   $(addprefix generated/,api.probe.o bindings.hpp bindings.probe.o glue.c glue.ir.o layout.ok)

# Inherited by every prerequisite, so that all get the flags of module code.
$(cxx-modules:%=$(obj)/%_cxx.o): part-of-module := y
$(cxx-modules:%=$(obj)/%_cxx.o): modname := $(firstword $(cxx-modules))

# Helpers that C inlines for free count against the growth budget of the LTO unit.
inline-flags := --param=inline-unit-growth=1000

# The kernel's code generation flags, without its headers and C-only warnings.
kernel-flags   = $(_c_flags) $(modkern_cflags) $(inline-flags)
codegen-flags  = $(filter-out -std=% -W% -I%,$(kernel-flags)) \
		 $(filter -Wa$(comma)% -Wframe-larger-than=%,$(kernel-flags))
language-flags = -x c++ -std=gnu++20 -nostdinc -I$(src)/ulp -I$(src) -I$(gen) -fno-exceptions \
		 -fno-rtti -fno-threadsafe-statics -fno-aligned-new -fno-sized-deallocation -Wall \
		 -Wextra -Wvla -Werror=return-type -Wno-missing-field-initializers
cxx-flags      = $(codegen-flags) $(language-flags) -fno-lifetime-dse -fno-finite-loops \
		 -Wno-aligned-new
probe-flags   := -g -gdwarf-5 -gno-split-dwarf -femit-struct-debug-detailed=any

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CC) $(c_flags) $(probe-flags) -c -o $@ $<
$(gen)/api.probe.o: $(src)/ulp/kernel/api/api.c FORCE
	$(call if_changed_dep,probe)

quiet_cmd_bindgen = BINDGEN $@
      cmd_bindgen = $(bindgen) $(if $(filter %.c,$@),glue,header) $< > $@
$(gen)/bindings.hpp $(gen)/glue.c: $(gen)/api.probe.o $(wildcard $(src)/scripts/bindgen/*.py) FORCE
	$(call if_changed,bindgen)

quiet_cmd_cxx_probe = PROBE   $@
      cmd_cxx_probe = $(CC) $(cxx-flags) $(probe-flags) -fno-eliminate-unused-debug-types \
		      -c -o $@ -include $< /dev/null
$(gen)/bindings.probe.o: $(gen)/bindings.hpp FORCE
	$(call if_changed,cxx_probe)

quiet_cmd_layout = LAYOUT  $@
      cmd_layout = $(bindgen) compare $(real-prereqs) > $@
$(gen)/layout.ok: $(gen)/api.probe.o $(gen)/bindings.probe.o FORCE
	$(call if_changed,layout)

quiet_cmd_glue = CC [M]  $@
      cmd_glue = $(CC) $(c_flags) $(inline-flags) -Wno-missing-attributes -flto -c -o $@ $<
$(gen)/glue.ir.o: $(gen)/glue.c FORCE
	$(call if_changed_dep,glue)

quiet_cmd_cxx = CXX [M] $@
      cmd_cxx = $(CC) -Wp,-MD,$(depfile) $(cxx-flags) $(coverage-flags) -flto -c -o $@ $<
$(obj)/%.ir.o: $(src)/%.cpp $(gen)/bindings.hpp FORCE
	$(call if_changed_dep,cxx)

# GCC 12 ignores -fwhole-program with -flinker-output=nolto-rel and keeps a dead copy of every
# binding; with "exec" it obeys, and -r still yields a relocatable.
quiet_cmd_lto = LTO [M] $@
      cmd_lto = $(CC) $(codegen-flags) -flto -flto-partition=one -fwhole-program \
		-flinker-output=exec -nostdlib -r -o $@ $(filter %.ir.o,$^)
$(foreach module,$(cxx-modules),\
	$(eval $(obj)/$(module).lto.o: $($(module)-cxx:%.cpp=$(obj)/%.ir.o)))
$(cxx-modules:%=$(obj)/%.lto.o): $(gen)/glue.ir.o $(gen)/layout.ok FORCE
	$(call if_changed,lto)

# Constructors (which only some debug kernels run) and section groups are refused. The DWARF stays
# behind in MODULE.lto.o, because pahole cannot turn it into BTF.
bad-sections := GROUP|\.eh_frame$(if $(CONFIG_CONSTRUCTORS),,|\.init_array|\.ctors)
quiet_cmd_finish = STRIP   $@
      cmd_finish = if $(READELF) -SW $< | grep -E '$(bad-sections)' >&2; then \
			echo "$<: forbidden section; is a global not constinit?" >&2; \
			exit 1; \
		   fi; \
		   $(OBJCOPY) --strip-debug $< $@ $(cmd_objtool)
$(cxx-modules:%=$(obj)/%_cxx.o): $(obj)/%_cxx.o: $(obj)/%.lto.o FORCE
	$(call if_changed,finish)

# The objects stand in for all that the sources include.
ifdef CLANG_TIDY
always-y += $(cxx-sources:.cpp=.tidy)
quiet_cmd_tidy = TIDY    $<
      cmd_tidy = $(CLANG_TIDY) --quiet --config-file=$(TIDY_CONFIG) $< -- $(language-flags) \
		 -Wglobal-constructors && touch $@
$(obj)/%.tidy: $(src)/%.cpp $(cxx-modules:%=$(obj)/%_cxx.o) $(TIDY_CONFIG)
	$(call cmd,tidy)
endif
