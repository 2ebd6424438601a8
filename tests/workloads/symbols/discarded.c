/* With --gc-sections, the lines of `unused` stay behind at address zero and reach over the code that is kept. */
#define TEN(statement)                                                                                                 \
	statement statement statement statement statement statement statement statement statement statement

volatile int counter;

void unused(void)
{
	TEN(TEN(TEN(counter += 12345;)))
}

int main(void)
{
	counter *= 3;
	counter *= 5;
	return counter;
}
