#pragma once

#include <copysim/copy_settings.h>

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): CLI11's own name.
namespace CLI {
class App;
}

namespace copysim::bench {

using transfer::CopyMode;
using transfer::EngineSettings;

enum class Test { topology, matrix, sweep, costs, engine };
enum class EngineKind { copysim, hcc };
enum class Direction { h2d, d2h, p2p };
/// Numbered as in HSA.
enum class LinkType { hypertransport, qpi, pcie, infiniband, xgmi, unknown };

constexpr auto names_of(Test) {
  return std::array{"topology", "matrix", "sweep", "costs", "engine"};
}
constexpr auto names_of(EngineKind) { return std::array{"copysim", "hcc"}; }
constexpr auto names_of(Direction) { return std::array{"h2d", "d2h", "p2p"}; }
constexpr auto names_of(CopyMode) { return std::array{"best", "pin", "staged", "direct"}; }
constexpr auto names_of(LinkType) {
  return std::array{"hypertransport", "qpi", "pcie", "infiniband", "xgmi", "unknown"};
}

template <class Enum>
std::string name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

constexpr std::size_t operator""_KiB(unsigned long long count) { return count << 10; }
constexpr std::size_t operator""_MiB(unsigned long long count) { return count << 20; }

/// A device's place in HSA's list of agents.
using DeviceIndex = std::size_t;

struct Options {
  static constexpr std::size_t largest_copy = 4096_MiB;

  std::vector<Test> tests{Test::topology, Test::matrix, Test::sweep, Test::costs, Test::engine};
  std::vector<std::size_t> sizes;  ///< Empty leaves each test its own.
  std::size_t max_size = largest_copy;
  std::size_t repeats = 5;
  bool checks_data = true;

  std::vector<std::string> operations;  ///< Empty means all the usual ones.
  std::vector<DeviceIndex> sources;
  std::vector<DeviceIndex> destinations;
  std::optional<LinkType> link;
  std::optional<DeviceIndex> gpu;

  std::vector<EngineKind> engines{EngineKind::copysim};
  std::vector<CopyMode> modes;  ///< Empty means all that the machine and the engine have.
  std::vector<Direction> directions;
  std::vector<std::size_t> buffers{1, 2};
  std::vector<std::size_t> buffer_sizes{EngineSettings{}.buffer_size};
  EngineSettings thresholds;

  std::filesystem::path csv;
  std::filesystem::path json;

  [[nodiscard]] bool wants(std::string_view operation) const;
  /// The sizes asked for, or else `first`, `first * factor` and so on up to `last`. Ascending.
  [[nodiscard]] std::vector<std::size_t> sizes_or(std::size_t first, std::size_t last,
                                                  std::size_t factor) const;
};

/// Adds the options to `command`. `copysim bench` shares them, so it refuses bad ones itself.
void add_options(CLI::App& command, Options& options);

/// Throws std::invalid_argument at what can be refused without looking at the machine.
void validate(const Options& options);

/// Arguments that give the measuring program these options.
std::vector<std::string> to_arguments(const Options& options);

/// Returns the exit status if there is nothing to run, as after --help.
std::optional<int> parse(int argc, char** argv, Options& options);

/// The adapter for HCC's engine, found from where this program is.
std::filesystem::path hcc_module_path();

}  // namespace copysim::bench
