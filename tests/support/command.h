#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "common/scratch_folder.h"
#include "traces/summary.h"

/// Skips the test, or fails it where every test is required, unless `path` exists.
#define COPYSIM_NEEDS(path, remedy)                                \
  if (!std::filesystem::exists(path)) {                            \
    if (COPYSIM_REQUIRE_ALL_TESTS) FAIL() << "needs " << (remedy); \
    GTEST_SKIP() << "needs " << (remedy);                          \
  }

/// Runs the built `copysim` as a user would.
namespace copysim::testing {

using Words = std::vector<std::string>;

struct ScratchFolder : copysim::ScratchFolder {
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view text) const;
};

std::string read_file(const std::filesystem::path& path);

/// Where the build puts a program that tests run.
std::string test_program(std::string_view name);
std::string copysim_command();

/// A finished command. It ran in `folder`, with the NAME=VALUE pairs added to its environment.
struct Command {
  explicit Command(const Words& command, const Words& environment = {});

  ScratchFolder folder;
  int status = -1;
  std::string out;
  std::string err;
  std::chrono::steady_clock::duration wall_time{};
  /// Of the largest of its processes.
  Bytes peak_memory;
};

/// A finished `copysim ARGUMENTS`.
struct Copysim : Command {
  explicit Copysim(const Words& arguments, const Words& environment = {});
};

/// A finished `copysim run OPTIONS -- PROGRAM`.
struct SimulatedRun : Copysim {
  explicit SimulatedRun(const Words& program, const Words& options = {},
                        const Words& environment = {});

  [[nodiscard]] std::filesystem::path result(std::string_view name) const {
    return folder / "copysim-out" / name;
  }
  void each_event(const std::function<void(const traces::Event&)>& visit) const;
  [[nodiscard]] traces::Summary summary() const;

  /// The record's text fields last only for the call.
  template <class Record>
  void each(const std::function<void(const Record&)>& visit) const {
    each_event([&](const traces::Event& event) {
      if (const auto* record = std::get_if<Record>(&event)) visit(*record);
    });
  }
};

}  // namespace copysim::testing
