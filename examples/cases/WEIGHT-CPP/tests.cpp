#include <cassert>

int main() {
    assert(total_weight({}) == 0);
    assert(total_weight({2, 3}) == 5);
    assert(total_weight({0.5, 0.25}) == 0.75);
}
