// The kernels that every GPU course starts with. Their inputs are small whole numbers, so that
// sums of floats are exact in any order.

#include <numeric>

#include "kernel_checks.h"

__constant__ float weights[3][3];

namespace {

constexpr u32 tile = 16;

u32 tiles_for(u32 size) { return (size + tile - 1) / tile; }

__global__ void reduce(const float* values, u32 count, float* total) {
  extern __shared__ float sums[];
  float sum = 0;
  for (u32 index = global_index(); index < count; index += gridDim.x * blockDim.x) {
    sum += values[index];
  }
  sums[threadIdx.x] = sum;
  for (u32 half = blockDim.x / 2; half >= warpSize; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x >= warpSize) return;
  sum = sums[threadIdx.x];
  for (int step = warpSize / 2; step > 0; step /= 2) sum += __shfl_down(sum, step);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

void check_reduction() {
  const auto values = random_numbers<float>(100'003, 100);
  const DeviceArray<float> input(values);
  const DeviceArray<float> total(1);
  reduce<<<20, 1024, 1024 * sizeof(float)>>>(input.get(), values.size(), total.get());
  check_equal("reduction", total.download(), {std::accumulate(values.begin(), values.end(), 0.0F)});
}

__global__ void transpose(const double* from, double* to, u32 width, u32 height) {
  __shared__ double square[tile][tile + 1];
  const u32 left = blockIdx.x * tile;
  const u32 top = blockIdx.y * tile;
  const u32 x = threadIdx.x;
  const u32 y = threadIdx.y;
  if (left + x < width && top + y < height) square[y][x] = from[(top + y) * width + left + x];
  __syncthreads();
  if (left + y < width && top + x < height) to[(left + y) * height + top + x] = square[x][y];
}

void check_transpose() {
  constexpr u32 width = 201;
  constexpr u32 height = 123;
  const auto values = random_numbers<double>(width * height, ~u64{0});
  const DeviceArray<double> from(values);
  const DeviceArray<double> to(values.size());
  transpose<<<dim3(tiles_for(width), tiles_for(height)), dim3(tile, tile)>>>(from.get(), to.get(),
                                                                             width, height);
  check_each("transpose", to.download(),
             [&](std::size_t at) { return values[at % height * width + at / height]; });
}

__global__ void histogram(const u8* bytes, u32 count, u32* totals) {
  __shared__ u32 bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (u32 index = global_index(); index < count; index += gridDim.x * blockDim.x) {
    atomicAdd(&bins[bytes[index]], 1);
  }
  __syncthreads();
  atomicAdd(&totals[threadIdx.x], bins[threadIdx.x]);
}

void check_histogram() {
  const auto bytes = random_numbers<u8>(100'003, 200);
  const DeviceArray<u8> input(bytes);
  const DeviceArray<u32> totals(256);
  histogram<<<30, 256>>>(input.get(), bytes.size(), totals.get());
  check_each("histogram", totals.download(),
             [&](std::size_t bin) { return std::count(bytes.begin(), bytes.end(), bin); });
}

__global__ void stencil(const float* from, float* to, int width, int height) {
  __shared__ float patch[tile + 2][tile + 2];
  const int left = blockIdx.x * tile;
  const int top = blockIdx.y * tile;
  for (int row = threadIdx.y; row < tile + 2; row += tile) {
    for (int column = threadIdx.x; column < tile + 2; column += tile) {
      const int x = min(max(left + column - 1, 0), width - 1);
      const int y = min(max(top + row - 1, 0), height - 1);
      patch[row][column] = from[y * width + x];
    }
  }
  __syncthreads();
  if (left + threadIdx.x >= width || top + threadIdx.y >= height) return;
  float sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    sum += weights[tap / 3][tap % 3] * patch[threadIdx.y + tap / 3][threadIdx.x + tap % 3];
  }
  to[(top + threadIdx.y) * width + left + threadIdx.x] = sum;
}

void check_stencil() {
  constexpr int width = 150;
  constexpr int height = 77;
  const auto taps = random_numbers<float>(9, 20, 2);
  HIPCHECK(hipMemcpyToSymbol(HIP_SYMBOL(weights), taps.data(), sizeof weights));
  const auto values = random_numbers<float>(width * height, 1000);
  const DeviceArray<float> from(values);
  const DeviceArray<float> to(values.size());
  stencil<<<dim3(tiles_for(width), tiles_for(height)), dim3(tile, tile)>>>(from.get(), to.get(),
                                                                           width, height);
  check_each("stencil", to.download(), [&](int at) {
    float sum = 0;
    for (int tap = 0; tap < 9; ++tap) {
      const int x = std::min(std::max(at % width + tap % 3 - 1, 0), width - 1);
      const int y = std::min(std::max(at / width + tap / 3 - 1, 0), height - 1);
      sum += taps[tap] * values[y * width + x];
    }
    return sum;
  });
}

template <class T>
__global__ void multiply(const T* a, const T* b, T* product, u32 size) {
  __shared__ T left[tile][tile];
  __shared__ T right[tile][tile];
  const u32 x = threadIdx.x;
  const u32 y = threadIdx.y;
  const u32 row = blockIdx.y * tile + y;
  const u32 column = blockIdx.x * tile + x;
  T sum = 0;
  for (u32 first = 0; first < size; first += tile) {
    left[y][x] = row < size && first + x < size ? a[row * size + first + x] : T{0};
    right[y][x] = first + y < size && column < size ? b[(first + y) * size + column] : T{0};
    __syncthreads();
    for (u32 step = 0; step < tile; ++step) sum += left[y][step] * right[step][x];
    __syncthreads();
  }
  if (row < size && column < size) product[row * size + column] = sum;
}

template <class T>
void check_product() {
  constexpr u32 size = 70;
  const auto a = random_numbers<T>(size * size, 5, 1);
  const auto b = random_numbers<T>(size * size, 5, 2);
  const DeviceArray<T> left(a);
  const DeviceArray<T> right(b);
  const DeviceArray<T> product(a.size());
  multiply<<<dim3(tiles_for(size), tiles_for(size)), dim3(tile, tile)>>>(left.get(), right.get(),
                                                                         product.get(), size);
  check_each("matrix product", product.download(), [&](std::size_t at) {
    T sum = 0;
    for (u32 step = 0; step < size; ++step) {
      sum += a[at / size * size + step] * b[step * size + at % size];
    }
    return sum;
  });
}

}  // namespace

int main() {
  check_reduction();
  check_transpose();
  check_histogram();
  check_stencil();
  check_product<float>();
  check_product<double>();
  check_product<_Float16>();
  passed();
}
