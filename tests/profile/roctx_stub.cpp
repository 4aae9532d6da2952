// Stands in for libroctx64, which does nothing unless a profiler is attached.

// NOLINTBEGIN(readability-identifier-naming): roctx's own names.
extern "C" int roctxRangePushA(const char* /*name*/) { return 0; }
extern "C" int roctxRangePop() { return 0; }
// NOLINTEND(readability-identifier-naming)
