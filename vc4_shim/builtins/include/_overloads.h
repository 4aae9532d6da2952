// An _async.h includes this. Its functions go into a library, so they must not be `inline`.
#pragma once

#define OVERLOADABLE __attribute__((overloadable))
#define INLINE __attribute__((always_inline))
#define CONST __attribute__((const))
#define PURE __attribute__((pure))
