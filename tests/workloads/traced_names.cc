// Calls draw(int) 10 times, draw(double) 20 times, and two instances of twice 5 and 7 times.
#include <cstdlib>

namespace app {

struct Frame {
	__attribute__((noinline)) int draw(int x) { return std::rand() % 7 + x; }
	__attribute__((noinline)) int draw(double x) { return std::rand() % 7 * x; }
};

template <class T> __attribute__((noinline)) T twice(T x)
{
	return 2 * x + std::rand() % 7;
}

}

int main()
{
	app::Frame frame;
	double sum = 0;

	for (int i = 0; i < 20; i++) {
		sum += frame.draw(i * 0.5);
		sum += i < 10 ? frame.draw(i) : 0;
		sum += i < 5 ? app::twice(i) : 0;
		sum += i < 7 ? app::twice(i * 0.5) : 0;
	}
	return sum < 0;
}
