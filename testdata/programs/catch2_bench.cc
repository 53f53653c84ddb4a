// The source of testdata/samples/catch2-*, which are recorded since Catch2 takes half a minute to
// compile. It has wrapped names, one name in two test cases, and text that the program prints.
#define CATCH_CONFIG_MAIN
#define CATCH_CONFIG_ENABLE_BENCHMARKING
#include <catch2/catch.hpp>
#include <iostream>

static int sum(int count)
{
    volatile int total = 0;
    for (int i = 0; i < count; i++)
        total = total + i;
    return total;
}

TEST_CASE("sums")
{
    BENCHMARK("sum 10 20")
    {
        return sum(20);
    };
    BENCHMARK("sum of every number that is below ten thousand")
    {
        return sum(10000);
    };
    BENCHMARK("a_name_without_any_blank_that_is_too_long_for_its_cell")
    {
        return sum(100);
    };
}

TEST_CASE("more sums")
{
    SECTION("again")
    {
        BENCHMARK("sum 10 20")
        {
            return sum(2000);
        };
        std::cout << "between two benchmarks\n";
        BENCHMARK("chatty")
        {
            static bool has_spoken = (std::cout << "hello\nthere\n", true);
            return sum(has_spoken);
        };
    }
}
