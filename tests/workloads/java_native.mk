# SPDX-License-Identifier: GPL-2.0-or-later
# The Java programs, and the library that they call. No frame pointers, as distributions build it.
JAVA_SOURCES := $(wildcard tests/workloads/java/*.java)

$(O)/tests/workloads/java_native: WORKLOAD_FLAGS := -O2 -g -fomit-frame-pointer \
	-fno-optimize-sibling-calls -shared -fPIC
$(O)/tests/workloads/java_native: | $(O)/tests/workloads/classes/Shares.class

$(O)/tests/workloads/classes/Shares.class: $(JAVA_SOURCES)
	$(say) JAVAC tests/workloads/java
	$(Q)javac --release 17 -d $(@D) $(JAVA_SOURCES)
