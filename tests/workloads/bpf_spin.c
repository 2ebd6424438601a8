/* bpf_spin NAME RUNS: loads a BPF program called NAME, which is attached to nothing, and has the kernel test-run it. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int bpf(int command, union bpf_attr *attr)
{
	int result = (int)syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0) {
		perror("bpf");
		exit(1);
	}
	return result;
}

int main(int argc, char **argv)
{
	static const struct bpf_insn count_down[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1000 },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .off = -2 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static char packet[64];
	static union bpf_attr load, run;

	if (argc != 3)
		return 2;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)count_down;
	load.insn_cnt = sizeof(count_down) / sizeof(count_down[0]);
	load.license = (uintptr_t) "MIT";
	strncpy(load.prog_name, argv[1], sizeof(load.prog_name) - 1);

	run.test.prog_fd = bpf(BPF_PROG_LOAD, &load);
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = atoi(argv[2]);
	bpf(BPF_PROG_TEST_RUN, &run);
	return 0;
}
