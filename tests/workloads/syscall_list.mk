# SPDX-License-Identifier: GPL-2.0-or-later
# Two of the __NR_ macros are limits, not calls.
$(O)/gen/syscall_list.h: | build-packages
	$(say) GEN $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS) -E -dM -include asm/unistd.h -x c -o $@.macros /dev/null
	$(Q)sed -nE '/__NR_(syscalls|arch_specific_syscall) /d; s/^#define __NR_(\w+) .*/SYSCALL(\1)/p' \
		$@.macros | sort >$@

$(O)/user/base/syscalls.o lint: $(O)/gen/syscall_list.h
