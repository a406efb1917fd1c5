// C++ names, and a function that throws in 25 of its 100 calls.
#include <cstdio>
#include <stdexcept>
#include <string>

#define OPAQUE __attribute__((noipa))

namespace shop {

struct Cart {
    int total = 0;
    OPAQUE void add(int price) {
        total += price;
    }
    OPAQUE void add(const char *name, int count) {
        total += name[0] * count;
    }
    OPAQUE void add(const char *name) {
        total += name[0];
    }
};

template <typename T> OPAQUE T twice(T value) {
    return value + value;
}

OPAQUE int check(int item) {
    std::string label = "item number " + std::to_string(item) + " of this order";
    if (item % 4 == 0)
        throw std::runtime_error(label);
    return static_cast<int>(label.size());
}

OPAQUE int attempt(int item) {
    try {
        return check(item);
    } catch (const std::runtime_error &) {
        return -1;
    }
}

} // namespace shop

int main() {
    shop::Cart cart;
    int failures = 0;
    for (int item = 0; item < 100; item++)
        failures += shop::attempt(item) < 0;
    cart.add(shop::twice(1));
    for (int i = 0; i < 2; i++)
        cart.add("pear", static_cast<int>(shop::twice(2.0)));
    for (int i = 0; i < 4; i++)
        cart.add("plum");
    std::printf("%d failures, total %d\n", failures, cart.total);
}
