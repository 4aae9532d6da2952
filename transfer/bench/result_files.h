#pragma once

#include <fstream>

#include "bench/measurement.h"
#include "bench/topology.h"

namespace copysim::bench {

std::string to_csv(const Topology& topology, const Measurements& rows);
std::string to_json(const Topology& topology, const Measurements& rows);

/// Opened before the measuring, so that a bad path costs no time. An earlier file stays as it
/// was until the new one is whole. An empty path asks for nothing.
class ResultFile {
 public:
  explicit ResultFile(std::filesystem::path path);
  ~ResultFile();
  ResultFile(const ResultFile&) = delete;
  ResultFile& operator=(const ResultFile&) = delete;

  void publish(std::string_view text);

 private:
  void check() const;

  std::filesystem::path m_path;
  std::filesystem::path m_draft;  ///< Empty for a pipe or a device, which is written in place.
  std::ofstream m_stream;
};

}  // namespace copysim::bench
