// Doubles a million floats in an `omp target` region, and fails if that ran on the host.
#include <omp.h>
#include <stdlib.h>

int main(void) {
  enum { count = 1 << 20 };
  float* values = malloc(count * sizeof *values);
  for (int i = 0; i < count; ++i) values[i] = i;
  int on_host = 1;
#pragma omp target teams distribute parallel for map(tofrom : values[0 : count], on_host)
  for (int i = 0; i < count; ++i) {
    values[i] *= 2;
    if (i == 0) on_host = omp_is_initial_device();
  }
  for (int i = 0; i < count; ++i) {
    if (values[i] != 2.0F * i) return 2;
  }
  return on_host;
}
