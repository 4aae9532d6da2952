#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "cli/spawn.h"

namespace copysim::cli {

/// A program to run in the background, with no input. It gets SIGTERM if this process dies.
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
