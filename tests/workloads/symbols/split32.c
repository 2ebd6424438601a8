/* split.c for i386, with no C library, so that it builds without one. It runs for a fifth of a second. */
enum {
	SYS_EXIT = 1,
	SYS_CLOCK_GETTIME = 265,
	THREAD_CPU_CLOCK = 3
};

static inline __attribute__((always_inline)) long cpu_ms(void)
{
	long now[2];
	long call = SYS_CLOCK_GETTIME;

	__asm__ volatile("int $0x80" : "+a"(call) : "b"(THREAD_CPU_CLOCK), "c"(now) : "memory");
	return now[0] * 1000 + now[1] / 1000000;
}

#define SHARE(percent)                                                                                                 \
	static __attribute__((noinline)) void share_##percent(long deadline)                                           \
	{                                                                                                              \
		while (cpu_ms() < deadline)                                                                            \
			for (int i = 0; i < 200000 + (percent); i++)                                                   \
				__asm__ volatile("" : "+r"(i));                                                        \
	}
SHARE(60)
SHARE(30)
SHARE(10)

void _start(void)
{
	long start = cpu_ms();

	share_60(start + 120);
	share_30(start + 180);
	share_10(start + 200);
	__asm__ volatile("int $0x80" : : "a"(SYS_EXIT), "b"(0));
}
