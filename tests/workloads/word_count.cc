// word_count [THOUSANDS]: counts made-up words in a std::map.
#include <cstdlib>
#include <map>
#include <sstream>
#include <string>

__attribute__((noinline)) static std::string make_text(unsigned words)
{
	std::ostringstream text;

	for (unsigned i = 0; i < words; i++)
		text << "a-word-too-long-to-be-stored-inline-" << i * 2654435761U % 20011 << ' ';
	return text.str();
}

__attribute__((noinline)) static size_t count_words(const std::string &text)
{
	std::map<std::string, int> counts;
	std::istringstream words(text);

	for (std::string word; words >> word;)
		counts[word]++;
	return counts.size();
}

int main(int argc, char **argv)
{
	return count_words(make_text(1000 * (argc > 1 ? std::atoi(argv[1]) : 500))) == 0;
}
