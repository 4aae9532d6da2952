#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace copysim::cli {

struct Ending {
  int status = 0;
  int signal = 0;  ///< Zero unless a signal ended the program.
  bool timed_out = false;

  [[nodiscard]] int shell_status() const { return signal != 0 ? 128 + signal : status; }
};

/// Runs a program with this process's standard streams until it ends. Requests to stop are passed
/// on to it, so that the caller lives to collect the results. Throws InputError if it cannot start.
/// `meanwhile`, if any, is called every few milliseconds, and again at once if it returns true.
Ending supervise(const std::vector<std::string>& command,
                 const std::vector<std::string>& environment,
                 const std::function<bool()>& meanwhile = nullptr);

/// A program to run in the background, with no input.
struct Task {
  std::vector<std::string> command;
  std::vector<std::string> variables;  ///< NAME=VALUE, over this process's own.
  bool inherits_variables = true;
  std::filesystem::path log;  ///< Receives its errors, and its output unless that has a file.
  std::filesystem::path output;
};

struct Workload {
  std::size_t count = 0;
  std::size_t workers = 1;
  std::chrono::duration<double> timeout{};  ///< For each task. Zero for none.
  std::function<Task(std::size_t)> prepare;
  std::function<void(std::size_t, const Ending&)> finish;
};

/// This process was asked to stop.
struct Interrupted : std::exception {
  explicit Interrupted(int cause) : signal(cause) {}
  int signal;
};

/// Runs the tasks in order, so many at once. A request to stop ends those that are running, without
/// `finish`, and then throws Interrupted. Throws InputError if one cannot start.
void supervise_all(const Workload& workload);
/// The same, for one task.
Ending supervise(const Task& task);

}  // namespace copysim::cli
