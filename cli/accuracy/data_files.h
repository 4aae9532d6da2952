#pragma once

#include <filesystem>
#include <optional>

#include "cli/accuracy/measurement.h"

namespace copysim::accuracy {

struct ReadOptions {
  /// If none is named, each kind of file has its own default.
  std::optional<std::string> machine;
  std::vector<std::string> overrides;
  /// Matrices of bandwidths do not say how much they copied.
  Bytes matrix_size = 64_MiB;
};

/// Reads a table of published figures, a table of staging times, the bench's CSV, JSON or printed
/// tables, rocm-bandwidth-test's or TransferBench's output, a trace, or a folder that holds one of
/// the bench's files or a trace. Throws InputError, naming the line, and if there is nothing to
/// use.
Dataset read_data(const std::filesystem::path& file, const ReadOptions& options);
/// The file that `read_data` reads, given that or a run's folder. Throws InputError.
std::filesystem::path data_file(const std::filesystem::path& path);

}  // namespace copysim::accuracy
