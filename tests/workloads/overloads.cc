// C++ functions that each make a known number of conditional branches, and 500 calls into libc.
#include <unistd.h>

static inline __attribute__((always_inline)) void branch(unsigned left)
{
	do {
		__asm__ volatile("" : "+r"(left));
	} while (--left);
}

struct Counter {
	void run() const;
};

__attribute__((noinline)) void Counter::run() const
{
	branch(100);
}

template <class T> __attribute__((noinline)) void generic(T)
{
	branch(200);
}

__attribute__((noinline)) void overloaded(int)
{
	branch(300);
}

__attribute__((noinline)) void overloaded(double)
{
	overloaded(1);
	branch(400);
}

int main()
{
	Counter().run();
	generic(1);
	overloaded(1.0);
	for (int i = 0; i < 500; i++)
		getppid();
}
