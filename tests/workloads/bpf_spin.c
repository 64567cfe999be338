// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: bpf_spin MS. Loads a BPF program named late_spin, runs it for MS of CPU time, unloads it.
 */
#include <linux/bpf.h>
#include <stdint.h>

#include "workload.h"

static int load(void)
{
	static const struct bpf_insn count_down[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = 1000 },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .dst_reg = BPF_REG_0, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .dst_reg = BPF_REG_0, .off = -2 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr request = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insn_cnt = sizeof(count_down) / sizeof(count_down[0]),
		.prog_name = "late_spin",
	};

	request.insns = (uintptr_t)count_down;
	request.license = (uintptr_t) "GPL";
	return syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
}

int main(int argc, char **argv)
{
	static union bpf_attr request;
	static char packet[64];
	int program;

	CHECK(argc == 2);
	CHECK((program = load()) >= 0);
	request.test.prog_fd = program;
	request.test.data_in = (uintptr_t)packet;
	request.test.data_size_in = sizeof(packet);
	request.test.repeat = 100;
	for (struct budget budget = budget_of_us(atol(argv[1]) * 1000); budget_lasts(&budget);)
		CHECK(!syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request)));
	return close(program);
}
