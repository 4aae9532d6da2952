#pragma once

#include <fstream>
#include <memory>

#include "cli/sweep/subject.h"

namespace copysim::sweep {

struct Execution {
  std::filesystem::path folder;
  check::Metric metric = check::Metric::total;
  std::size_t workers = 0;  ///< Zero leaves the choice open.
  double timeout_seconds = 600;
  bool restarts = false;
  bool uses_slurm = false;
  std::vector<std::string> sbatch_options;
};

/// Times points, each only once. What it learns is on disk at once, and a sweep of the same subject
/// in the same folder takes it up.
class Evaluator {
 public:
  /// Throws InputError if the folder is in use, or holds another sweep's unfinished work.
  Evaluator(const Subject& subject, Execution execution);

  /// Throws Interrupted.
  std::vector<Outcome> evaluate(std::span<const Point> points);
  /// Removes the work in progress, once the results are safe.
  void finish();

 private:
  void take_up_earlier_work();
  void record(const std::string& key, const Outcome& outcome);
  void show_progress(std::size_t done, std::size_t count);

  const Subject& m_subject;
  Execution m_execution;
  std::filesystem::path m_work;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> m_lock{nullptr, std::fclose};
  std::ofstream m_journal;
  std::map<std::string, Outcome> m_known;
  std::chrono::steady_clock::time_point m_shown_at = std::chrono::steady_clock::now();
};

}  // namespace copysim::sweep
