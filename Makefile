# SPDX-License-Identifier: GPL-2.0-or-later
# Variables: V=1 (show commands), O=DIR (build directory), SAN=address,undefined or SAN=thread,
# TESTS='name ...' (run only these test programs), WERROR=1 (warnings are errors), CROSS_COMPILE,
# STATIC=1, and for `make install`, DESTDIR and prefix.

VERSION := 0.1.0
O ?= build
CLANG ?= clang
BPFTOOL ?= $(shell scripts/find-bpftool)
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif
CFLAGS ?= -O2 -g
IS_STATIC := $(filter 1,$(STATIC))
JOBS := $(shell nproc)

ifeq ($(V),1)
Q :=
say := @:
else
Q := @
say := @printf '  %-6s %s\n'
MAKEFLAGS += --no-print-directory
endif

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all test check test-programs lint format clean build-packages FORCE

LIBRARIES := capstone libarchive libbpf libdw libelf liblzma libtraceevent libzstd libmd json-c ncursesw zlib
# Not by default: each new compiler and C library brings new warnings.
WERROR_FLAG := $(if $(filter 1,$(WERROR)),-Werror)
WARNINGS := -Wall -Wextra $(WERROR_FLAG) -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wvla
SAN_FLAGS := $(if $(SAN),-fsanitize=$(SAN) -fno-sanitize-recover=all -fno-omit-frame-pointer)
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES) 2>/dev/null))
# With -I, user/sys/procfs.h would hide the C library's, which arm64's <signal.h> includes.
C_LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DHYTRACE_VERSION='"$(VERSION)"' -iquote user -Iinclude \
	-isystem $(O)/gen $(LIBRARY_CFLAGS)
ALL_CFLAGS := $(C_LANGUAGE) $(WARNINGS) -pthread -MD -MP $(SAN_FLAGS) $(CPPFLAGS) $(CFLAGS)
ALL_LDFLAGS := -pthread -Wl,--as-needed,-z,relro,-z,now $(SAN_FLAGS) $(LDFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null) -liberty -lm

SOURCES := $(sort $(wildcard user/*/*.c user/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(O)/%.o)
CLI_OBJECTS := $(filter $(O)/user/cli/%,$(OBJECTS))

all: $(O)/hytrace

build-packages:
	$(Q)CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' \
		PKG_CONFIG='$(PKG_CONFIG)' scripts/packages check build

ifeq ($(IS_STATIC),1)
$(O)/hytrace: $(O)/hytrace-static $(O)/linkage
	$(Q)cp -f $< $@
else
$(O)/hytrace: $(CLI_OBJECTS) $(O)/libhytrace.a $(O)/linkage
	$(say) LINK $@
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $(filter-out %/linkage,$^) $(LIBS)
endif

$(O)/libhytrace.a: $(filter-out $(CLI_OBJECTS),$(OBJECTS))
	$(say) AR $@
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(O)/%.o: %.c | build-packages
	$(say) CC $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) -c -o $@ $<

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
# v3 adds nothing that is needed here, and with it newer compilers emit atomics that arm64 runs only
# from Linux 5.18 on.
BPF_LANGUAGE := -std=gnu11 -target bpf -mcpu=v2 -D__TARGET_ARCH_$(if $(filter aarch64,$(MACHINE)),arm64,x86) \
	-Ivmlinux -Iinclude
GENERATED := $(O)/gen/hytrace.skel.h $(O)/gen/trial.skel.h $(O)/gen/graph.skel.h

# It changes only when the compiler or its target does, and the object is then made again.
$(O)/bpf/compiler: FORCE | build-packages
	$(Q)mkdir -p $(@D)
	$(Q)now="$$($(CLANG) --version) $(BPF_LANGUAGE)"; echo "$$now" | cmp -s - $@ || echo "$$now" >$@

$(O)/bpf/%.o: bpf/%.c $(O)/bpf/compiler
	$(say) BPF $<
	$(Q)$(CLANG) $(BPF_LANGUAGE) -Wall -Wextra $(WERROR_FLAG) -Wno-unused-parameter -O2 -g \
		-fdebug-prefix-map=$(CURDIR)=. -MD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(O)/gen/%.skel.h: $(O)/bpf/%.bpf.o
	$(say) SKEL $@
	$(Q)mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(@:.skel.h=.bpf.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(@:.skel.h=.bpf.o) name $*_bpf >$@

SKELETON_USERS := user/record/bpf/programs.o user/record/bpf/return_probes.o user/graph/hooks.o
$(SKELETON_USERS:%=$(O)/%): $(GENERATED)

WEB := user/output/web
$(O)/user/output/web/page.o: $(filter-out %.c %.h,$(wildcard $(WEB)/*))

# Two of the __NR_ macros are limits, not calls.
$(O)/gen/syscall_list.h: | build-packages
	$(say) GEN $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS) -E -dM -include asm/unistd.h -x c -o $@.macros /dev/null
	$(Q)sed -nE '/__NR_(syscalls|arch_specific_syscall) /d; s/^#define __NR_(\w+) .*/SYSCALL(\1)/p' \
		$@.macros | sort >$@

$(O)/gen/syscall_list_32.h: | build-packages
	$(say) GEN $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS) -E -dM $(if $(filter x86_64,$(MACHINE)),-include asm/unistd_32.h) -x c \
		-o $@.macros /dev/null
	$(Q)sed -nE 's/^#define __NR_(\w+) (.*)/SYSCALL_32(\1, \2)/p' $@.macros | sort >$@

$(O)/user/base/syscalls.o lint: $(O)/gen/syscall_list.h $(O)/gen/syscall_list_32.h

include tests/tests.mk
include tests/fuzz/fuzz.mk
include tests/soak/soak.mk
include tests/vm/vm.mk
include demo/demo.mk
include packaging/packaging.mk

C_FILES = $(shell find bpf demo include packaging tests user vmlinux -name '*.[ch]' | sort)

format:
	$(Q)clang-format -i $(C_FILES)

# FILES='a.c b.c' limits clang-tidy to those files.
lint: $(GENERATED)
	$(Q)clang-format --dry-run -Werror $(C_FILES)
	$(Q)scripts/check-includes
	$(Q)tsc --checkJs --noEmit -p $(WEB)
	$(Q)NODE_PATH=/usr/share/nodejs eslint --format unix $(WEB)
	$(Q)scripts/tidy bpf/hytrace.bpf.c $(BPF_LANGUAGE)
	$(Q)scripts/tidy bpf/trial.bpf.c $(BPF_LANGUAGE)
	$(Q)scripts/tidy bpf/graph.bpf.c $(BPF_LANGUAGE)
	$(Q)grep -rlE '^#!/(usr/bin/env |bin/)(ba)?sh|^# shellcheck shell' .ci demo packaging scripts tests | xargs shellcheck -x -P SCRIPTDIR
	$(Q)printf '%s\n' $(or $(FILES),$(filter demo/%.c packaging/%.c user/%.c tests/%.c,$(C_FILES))) | \
		xargs -P$(JOBS) -I{} scripts/tidy {} $(C_LANGUAGE) -Itests

clean:
	$(Q)rm -rf $(O)

-include $(shell find $(O) -name sysroot -prune -o -type f -name '*.d' -print 2>/dev/null)
