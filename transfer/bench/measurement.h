#pragma once

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <numeric>

#include "bench/options.h"

namespace copysim::bench {

using Duration = std::chrono::duration<double, std::micro>;

/// The host's steady clock, or HSA's profiling timestamps.
enum class Timer { host, device };

constexpr auto names_of(Timer) { return std::array{"host", "device"}; }

struct Times {
  std::size_t repeats = 0;
  Duration median{};
  Duration mean{};  ///< Without the slowest run, as in rocm-bandwidth-test.
  Duration lowest{};
  Duration highest{};

  static Times of(std::vector<Duration> runs) {
    std::ranges::sort(runs);
    const std::size_t count = runs.size();
    const std::size_t kept = std::max<std::size_t>(count - 1, 1);
    return {count, (runs[(count - 1) / 2] + runs[count / 2]) / 2,
            std::accumulate(runs.begin(), runs.begin() + kept, Duration{}) / kept, runs.front(),
            runs.back()};
  }
};

struct EngineCase {
  EngineKind kind;
  CopyMode mode;
  Direction direction;
  EngineSettings settings;

  [[nodiscard]] bool may_stage() const {
    return mode == CopyMode::staging || mode == CopyMode::choose_best;
  }
};

struct Measurement {
  std::string operation;
  DeviceIndex source;
  DeviceIndex destination;
  std::size_t bytes;
  std::size_t copies = 1;  ///< How many times `bytes` is moved in the time.
  Timer timer = Timer::host;
  std::optional<EngineCase> engine;
  std::size_t chunk_bytes = 0;
  std::size_t buffers = 0;
  Times times;

  /// Decimal gigabytes.
  [[nodiscard]] double gb_per_s(Duration time) const {
    const std::chrono::duration<double, std::nano> nanoseconds = time;
    return time > Duration{} ? static_cast<double>(bytes * copies) / nanoseconds.count() : 0;
  }
};

using Measurements = std::vector<Measurement>;

template <class Action>
Duration host_time(Action&& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::steady_clock::now() - start;
}

/// If not, the runtime gives every asynchronous copy to a blit kernel.
inline bool is_sdma_enabled() {
  const char* setting = std::getenv("HSA_ENABLE_SDMA");
  return setting == nullptr || std::string_view{setting} != "0";
}

}  // namespace copysim::bench
