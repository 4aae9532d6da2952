#include "cli/sweep/jobs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/supervisor.h"

namespace copysim::sweep {
namespace {

namespace fs = std::filesystem;

/// The line of a failed job's output that says most: a finding, or else the last complaint.
std::string complaint_in(const fs::path& log) {
  constexpr std::size_t longest = 300;
  std::ifstream in(log);
  std::string complaint;
  for (std::string line; std::getline(in, line);) {
    const auto kind = enum_named<traces::FindingKind>(line.substr(0, line.find(':')));
    if (kind && kind != traces::FindingKind::advice) return line.substr(0, longest);
    if (line.starts_with("copysim: ") &&
        (line.find(" simulated on ") != std::string::npos || line.ends_with("opened a GPU"))) {
      break;
    }
    if (!line.empty() && !line.starts_with("Run with --help")) complaint = line;
  }
  return complaint.substr(0, longest);
}

Outcome outcome_of(const Batch& batch, const Job& job, const fs::path& folder,
                   const cli::Ending& ending) {
  if (ending.timed_out)
    return {.error = fmt::format("timed out after {} s", batch.timeout.count())};
  if (ending.shell_status() != 0) {
    const std::string complaint = complaint_in(folder / "log");
    return {.error = fmt::format("exit status {}{}{}", ending.shell_status(),
                                 complaint.empty() ? "" : ": ", complaint)};
  }
  try {
    if (job.arguments.front() == "bench") {
      const auto rows =
          nlohmann::json::parse(std::ifstream(folder / "bench.json")).at("measurements");
      return {
          nearest(std::chrono::duration<double, std::micro>{rows.at(0).at("us").get<double>()})};
    }
    const traces::Summary summary = traces::read_results(folder).summary;
    if (summary.processes == 0) return {.error = "no process opened a GPU"};
    return {Time{check::value_of(batch.metric, summary)}};
  } catch (const std::exception& error) {
    return {.error = error.what()};
  }
}

}  // namespace

void run_jobs(const Batch& batch, std::size_t workers, const Receiver& receive) {
  const std::string copysim = fs::read_symlink("/proc/self/exe");
  // The jobs of a sweep that was killed may still be writing to their own folders. Paths of one
  // length keep a program's heap the same at every point.
  const auto folder_of = [&](std::size_t index) {
    return batch.folder / fmt::format("{:08}-{:06}", getpid(), index);
  };
  const auto prepare = [&](std::size_t index) {
    const Job& job = batch.jobs[index];
    const fs::path folder = folder_of(index);
    fs::create_directories(folder);
    cli::Task task{.command = {copysim, job.arguments.front(), "-o", folder},
                   .variables = job.variables,
                   .log = folder / "log"};
    task.command.insert(task.command.end(), job.arguments.begin() + 1, job.arguments.end());
    return task;
  };
  const auto finish = [&](std::size_t index, const cli::Ending& ending) {
    const Job& job = batch.jobs[index];
    receive(job.key, outcome_of(batch, job, folder_of(index), ending));
    std::error_code ignored;
    fs::remove_all(folder_of(index), ignored);
  };
  cli::supervise_all({batch.jobs.size(), workers, batch.timeout, prepare, finish});
}

std::string journal_line(const std::string& key, const Outcome& outcome) {
  nlohmann::json line = {{"point", key}, {"error", outcome.error}};
  if (outcome.time) line["ns"] = outcome.time->count();
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

void read_journal(const fs::path& file, const Receiver& receive) {
  std::ifstream in(file);
  for (std::string text; std::getline(in, text);) {
    const auto line = nlohmann::json::parse(text, nullptr, false);
    if (!line.contains("point")) continue;
    Outcome outcome{.error = line.value("error", "")};
    if (line.contains("ns")) outcome.time = Time{line["ns"].get<Time::rep>()};
    receive(line["point"].get<std::string>(), outcome);
  }
}

}  // namespace copysim::sweep
