// words [SECONDS]: counts words in a std::map, which makes for long names and deep inlining.
#include <cstdlib>
#include <ctime>
#include <map>
#include <string>

namespace text
{
template <typename Count> class Counter
{
      public:
	__attribute__((noinline)) void add(unsigned number)
	{
		counts[std::to_string(number % 4096)] += 1;
	}

      private:
	std::map<std::string, Count> counts;
};
} // namespace text

int main(int argc, char **argv)
{
	text::Counter<int> whole;
	text::Counter<double> fractional;
	double seconds = argc > 1 ? std::atof(argv[1]) : 1;

	while (static_cast<double>(std::clock()) < seconds * CLOCKS_PER_SEC) {
		for (unsigned i = 0; i < 4096; i++) {
			whole.add(i * 7919);
			fractional.add(i * 104729);
		}
	}
}
