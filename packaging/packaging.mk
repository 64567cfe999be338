# SPDX-License-Identifier: GPL-2.0-or-later
# Installing, the Debian package, the static binary, and the check of arm64. docs/install.md
# describes them.

prefix ?= /usr/local
bindir ?= $(prefix)/bin
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man
docdir ?= $(datadir)/doc/hytrace
bashcompdir ?= $(datadir)/bash-completion/completions
# Debian's zsh looks in different directories under /usr and /usr/local.
zshcompdir ?= $(datadir)/zsh/$(if $(filter /usr,$(prefix)),vendor-completions,site-functions)
unitdir ?= $(prefix)/lib/systemd/system
INSTALL ?= install

.PHONY: install uninstall deb man check-arm64 arm64-objects test-arm64 check-packaging test-packaging FORCE

MAN_PAGES := $(notdir $(wildcard packaging/man/*.1))
DOCUMENTS := README.md $(wildcard docs/*.md docs/images/*)

install: $(O)/hytrace
	$(say) INSTALL '$(DESTDIR)$(prefix)'
	$(Q)$(INSTALL) -D -m 755 $< '$(DESTDIR)$(bindir)/hytrace'
	$(Q)$(INSTALL) -D -m 644 -t '$(DESTDIR)$(mandir)/man1' $(MAN_PAGES:%=packaging/man/%)
	$(Q)$(INSTALL) -D -m 644 packaging/completion/hytrace.bash '$(DESTDIR)$(bashcompdir)/hytrace'
	$(Q)$(INSTALL) -D -m 644 packaging/completion/hytrace.zsh '$(DESTDIR)$(zshcompdir)/_hytrace'
	$(Q)$(INSTALL) -D -m 644 -t '$(DESTDIR)$(unitdir)' packaging/agent/hytrace-agent.service
	$(Q)for file in $(DOCUMENTS); do $(INSTALL) -D -m 644 $$file '$(DESTDIR)$(docdir)'/$$file || exit; done

uninstall:
	$(say) REMOVE '$(DESTDIR)$(prefix)'
	$(Q)rm -f '$(DESTDIR)$(bindir)/hytrace' '$(DESTDIR)$(bashcompdir)/hytrace' \
		'$(DESTDIR)$(zshcompdir)/_hytrace' '$(DESTDIR)$(unitdir)/hytrace-agent.service' \
		$(foreach page,$(MAN_PAGES),'$(DESTDIR)$(mandir)/man1/$(page)') \
		$(foreach file,$(DOCUMENTS),'$(DESTDIR)$(docdir)/$(file)')
	$(Q)for dir in docs/images docs ''; do rmdir '$(DESTDIR)$(docdir)'/$$dir 2>/dev/null || true; done

DEB_ROOT := $(O)/deb/debian/hytrace

deb: $(O)/hytrace
	$(if $(IS_STATIC),$(error the package uses Debian's shared libraries; leave out STATIC=1))
	$(Q)scripts/packages check deb
	$(Q)rm -rf $(O)/deb
	$(Q)$(MAKE) install prefix=/usr DESTDIR=$(DEB_ROOT)
	$(say) DEB $(O)
	$(Q)CC='$(CC)' STRIP='$(CROSS_COMPILE)strip' packaging/build-deb $(O) $(VERSION)

# The pages are kept whole in the source, so that a cross build never has to run the binary.
man: $(O)/hytrace
	$(Q)packaging/update-man $< packaging/man

STATIC_OBJECTS := $(O)/packaging/static.o
# The references to libcapstone are weak, and would not bring it in by themselves.
STATIC_LDFLAGS := -static -Wl,--gc-sections,--wrap=dlopen,--wrap=getaddrinfo,--wrap=getpwuid_r,--wrap=setupterm,--undefined=cs_open
# Once unused sections are dropped, libarchive needs none of the libraries that it lists.
STATIC_LIBS = -Wl,--start-group $(shell $(PKG_CONFIG) --static --libs $(filter-out libarchive,$(LIBRARIES))) \
	-larchive -liberty -lm -Wl,--end-group
TERMINALS := xterm xterm-256color screen screen-256color tmux tmux-256color linux vt100 vt220

$(O)/packaging/static.o lint: $(O)/gen/terminals.h

$(O)/gen/terminals.h:
	$(say) GEN $@
	$(Q)mkdir -p $(@D)
	$(Q)for name in $(TERMINALS); do \
		entry=$$(infocmp -0 -q -x -Q2 $$name) && echo "{ \"$$name\", \"$$entry\" }," || exit; done >$@

$(O)/hytrace-static: $(CLI_OBJECTS) $(STATIC_OBJECTS) $(O)/libhytrace.a
	$(if $(SAN),$(error a sanitizer cannot be linked statically; leave out STATIC=1 or SAN))
	$(if $(CROSS_COMPILE),,$(Q)scripts/packages check static)
	$(say) LINK $@
	$(Q)$(CC) $(ALL_LDFLAGS) $(STATIC_LDFLAGS) -o $@ $^ $(STATIC_LIBS)

# It changes only when STATIC does, and the binary is then made again.
$(O)/linkage: FORCE
	$(Q)mkdir -p $(@D)
	$(Q)echo 'static=$(IS_STATIC)' | cmp -s - $@ || echo 'static=$(IS_STATIC)' >$@

# The libraries' headers are the same on both architectures, so the host's serve.
ARM64_SOURCES = $(shell grep -lE '__(x86_64|aarch64)__|<(asm/|signal|sys/(syscall|user))|SYS_|syscall_list|skel\.h' $(SOURCES))
ARM64_CPPFLAGS := -nostdlibinc -isystem /usr/aarch64-linux-gnu/include -idirafter /usr/include

arm64-objects: $(if $(filter arm64-objects,$(MAKECMDGOALS)),$(ARM64_SOURCES:%.c=$(O)/%.o))

check-arm64:
	$(Q)scripts/packages check arm64
	$(Q)$(MAKE) O=$(O)/arm64 CC='$(CLANG) --target=aarch64-linux-gnu' \
		CFLAGS='-O0 -Wno-missing-field-initializers' CPPFLAGS='$(ARM64_CPPFLAGS)' arm64-objects

# Takes minutes, so CI leaves it out.
test-arm64:
	$(Q)scripts/packages install build arm64 arm64-vm
	$(Q)MAKEFLAGS= tests/vm/arm64 $(O)/arm64-vm

# `check-packaging` installs nothing; `test-packaging` first installs the packages that are missing.
check-packaging: deb $(O)/hytrace-static check-arm64 $(O)/tests/workloads/known_stack
	$(Q)MAKE='$(MAKE_COMMAND)' packaging/check $(O) $(VERSION)

test-packaging:
	$(Q)scripts/packages install build deb static arm64 lintian
	$(Q)$(MAKE) -j$(JOBS) check-packaging

# This test reads the tables of flags.
$(O)/tests/system/manual_test: $(filter-out %/main.o,$(CLI_OBJECTS))
$(O)/tests/system/manual_test: private LIBS := $(O)/libhytrace.a $(LIBS)
