// An _async.h includes this. Clang's own header has already given all that it needs.
