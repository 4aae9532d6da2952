#include "cli/sweep/slurm.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/output_file.h"
#include "cli/supervisor.h"
#include "common/input_error.h"

namespace copysim::sweep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, key, variables, arguments)

namespace {

constexpr std::string_view task_journal = ".journal";

/// Returns what the command printed.
std::string run_quietly(const cli::Task& task) {
  cli::supervise(task);
  std::ostringstream text;
  text << std::ifstream(task.log).rdbuf();
  return text.str();
}

/// Among warnings, `sbatch --parsable` prints a line that is ID or ID;CLUSTER.
std::optional<std::string> job_id_in(const std::filesystem::path& log) {
  std::ifstream in(log);
  for (std::string line; std::getline(in, line);) {
    std::string id = line.substr(0, line.find(';'));
    if (!id.empty() && id.find_first_not_of("0123456789") == std::string::npos) return id;
  }
  return std::nullopt;
}

}  // namespace

void run_on_slurm(const Batch& batch, std::size_t tasks, std::span<const std::string> options) {
  namespace fs = std::filesystem;
  tasks = std::min(tasks, batch.jobs.size());
  const fs::path description = batch.folder / fmt::format("batch-{}.json", getpid());
  cli::write_file(description, nlohmann::json{{"jobs", batch.jobs},
                                              {"tasks", tasks},
                                              {"metric", name_of(batch.metric)},
                                              {"timeout", batch.timeout.count()}}
                                   .dump());
  // Paths reach the script as its arguments, so that none is read as shell code.
  const fs::path script = batch.folder / "task.sh";
  cli::write_file(script, "#!/bin/sh\nexec \"$1\" sweep --slurm-task \"$2\"\n");

  cli::Task sbatch{.command = {"sbatch", "--wait", "--parsable", "--job-name=copysim-sweep",
                               "--output=/dev/null", fmt::format("--array=0-{}", tasks - 1)},
                   .log = batch.folder / "sbatch.log"};
  sbatch.command.insert(sbatch.command.end(), options.begin(), options.end());
  sbatch.command.insert(sbatch.command.end(),
                        {script, fs::read_symlink("/proc/self/exe"), description});
  fmt::print(stderr, "copysim: {} points go to Slurm, as an array of {} tasks\n", batch.jobs.size(),
             tasks);
  try {
    const std::string said = run_quietly(sbatch);
    if (!job_id_in(sbatch.log)) throw InputError("Slurm did not take the job: " + said);
  } catch (const cli::Interrupted&) {
    if (const std::optional<std::string> id = job_id_in(sbatch.log)) {
      run_quietly({.command = {"scancel", *id}, .log = batch.folder / "scancel.log"});
    }
    throw;
  }
}

void run_slurm_task(const std::filesystem::path& description) {
  const char* task_id = std::getenv("SLURM_ARRAY_TASK_ID");
  if (task_id == nullptr)
    throw InputError("--slurm-task is only for the tasks that --slurm submits");
  const auto json = nlohmann::json::parse(std::ifstream(description));
  const auto jobs = json.at("jobs").get<std::vector<Job>>();
  const std::filesystem::path own = fmt::format("{}-{}", description.string(), task_id);

  Batch batch{.metric = enum_named<check::Metric>(json.at("metric").get<std::string>()).value(),
              .timeout = std::chrono::duration<double>{json.at("timeout").get<double>()},
              .folder = own};
  const auto stride = json.at("tasks").get<std::size_t>();
  for (std::size_t index = std::stoul(task_id); index < jobs.size(); index += stride) {
    batch.jobs.push_back(jobs[index]);
  }
  std::ofstream journal(own.string().append(task_journal), std::ios::app);
  run_jobs(batch, 1, [&](const std::string& key, const Outcome& outcome) {
    journal << journal_line(key, outcome) << std::flush;
  });
}

void collect_task_journals(const std::filesystem::path& folder, const Receiver& receive) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != task_journal) continue;
    read_journal(entry, receive);
    std::filesystem::remove(entry);
  }
}

}  // namespace copysim::sweep
