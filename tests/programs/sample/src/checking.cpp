#include <cstdio>
#include <vector>

int Verdict(const std::vector<float>& values, float slope, float shift)
{
    for (size_t i = 0; i < values.size(); ++i) {
        if (values[i] != slope * i + shift) return std::fprintf(stderr, "wrong at %zu\n", i), 4;
    }
    return std::puts("right"), 0;
}
