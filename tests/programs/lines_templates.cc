// Deep inlining, lambdas, and a large function that --gc-sections discards.
#include <algorithm>
#include <map>
#include <vector>

#define TIMES_8(text) text text text text text text text text

volatile int sink;

void never_called() {
    TIMES_8(TIMES_8(TIMES_8(sink = sink * 3 + 1; sink = sink ^ 5;)))
}

namespace shapes {
struct tally {
    std::map<int, int> counts;
    __attribute__((noinline)) void add(std::vector<int> values) {
        std::sort(values.begin(), values.end(), [](int a, int b) { return a % 7 < b % 7; });
        auto count = [this](int value) __attribute__((noinline)) {
            counts[value]++;
        };
        std::for_each(values.begin(), values.end(), count);
    }
};
} // namespace shapes

int main(int argc, char **) {
    shapes::tally tally;
    tally.add(std::vector<int>(argc, 3));
    return static_cast<int>(tally.counts.size());
}
