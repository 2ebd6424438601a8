/* shares.c for i386, with no C library, so that it builds without one. */
enum {
	SYS_EXIT = 1,
	SYS_NANOSLEEP = 162
};

/* Less than 2 MiB in all, so that no huge page can cover them. */
#define SHARE(percent)                                                                                                 \
	static __attribute__((noinline)) void share_##percent(void)                                                    \
	{                                                                                                              \
		static volatile char pages[3 * (percent)][4096];                                                       \
		for (int i = 0; i < 3 * (percent); i++)                                                                \
			pages[i][4095] = 1;                                                                            \
	}
SHARE(60)
SHARE(30)
SHARE(10)

void _start(void)
{
	static const long pause[] = { 0, 80000000 };
	long call = SYS_NANOSLEEP;

	share_60();
	share_30();
	share_10();
	__asm__ volatile("int $0x80" : "+a"(call) : "b"(pause), "c"(0) : "memory");
	__asm__ volatile("int $0x80" : : "a"(SYS_EXIT), "b"(0));
}
