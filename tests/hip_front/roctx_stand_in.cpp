// Says which calls reach it.

#include <cstdint>
#include <cstdio>

// NOLINTBEGIN(readability-identifier-naming): roctx's own names.
extern "C" {
int roctxRangePushA(const char* name) { return std::printf("push %s\n", name); }
int roctxRangePop() { return std::printf("pop\n"); }
std::uint64_t roctxRangeStartA(const char* /*name*/) { return 77; }
void roctxRangeStop(std::uint64_t id) { std::printf("stop %lu\n", id); }
}
// NOLINTEND(readability-identifier-naming)
