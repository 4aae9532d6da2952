#pragma once

#include "bench/measurement.h"
#include "bench/output_file.h"
#include "bench/topology.h"

namespace copysim::bench {

std::string to_csv(const Topology& topology, const Measurements& rows);
std::string to_json(const Topology& topology, const Measurements& rows);

/// Opened before the measuring, so that a bad path costs no time. An earlier file stays as it
/// was until the new one is whole. An empty path asks for nothing.
class ResultFile {
 public:
  explicit ResultFile(const std::filesystem::path& path);

  void publish(std::string_view text);

 private:
  std::optional<OutputFile> m_file;
};

}  // namespace copysim::bench
