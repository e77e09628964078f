#include <cmath>
#include <numeric>
#include <vector>

double total_weight(const std::vector<double> &kilograms) {
    return std::ceil(std::accumulate(kilograms.begin(), kilograms.end(), 0));
}
