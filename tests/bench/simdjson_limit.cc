// The speed limit for reading JSONL: simdjson validates every line and sums the member KEY.
// Usage: simdjson_limit FILE KEY
#include <cstdio>

#include <simdjson.h>

int main(int, const char **argv)
{
    simdjson::dom::parser parser;
    uint64_t sum = 0;
    for (simdjson::dom::element row : parser.load_many(argv[1])) {
        uint64_t value;
        if (row[argv[2]].get(value) == simdjson::SUCCESS)
            sum += value;
    }
    std::printf("%llu\n", static_cast<unsigned long long>(sum));
}
