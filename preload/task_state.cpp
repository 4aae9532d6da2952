#include "preload/task_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>

// None of this uses stdio streams: the thread that is being looked at may hold their locks.
namespace copysim::preload {
namespace {

using Buffer = std::array<char, 512>;

std::string_view read_task_file(pid_t task, const char* name, Buffer& buffer) {
  std::snprintf(buffer.data(), buffer.size(), "/proc/self/task/%d/%s", task, name);
  const int file = open(buffer.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  buffer.fill(0);
  const ssize_t size = read(file, buffer.data(), buffer.size() - 1);
  close(file);
  return size > 0 ? buffer.data() : std::string_view{};
}

}  // namespace

TaskState state_of(pid_t task) {
  Buffer buffer{};
  const std::string_view status = read_task_file(task, "stat", buffer);
  const std::size_t name_end = status.rfind(") ");
  if (name_end == std::string_view::npos || status[name_end + 2] == 'Z') return TaskState::gone;
  if (status[name_end + 2] != 'S') return TaskState::running;

  if (read_task_file(task, "syscall", buffer).starts_with("running")) return TaskState::running;
  std::array<unsigned long, 5> call{};  // The number, then the first arguments.
  char* cursor = buffer.data();
  for (unsigned long& field : call) field = std::strtoul(cursor, &cursor, 0);
  const bool untimed_futex = call[0] == SYS_futex && call[4] == 0;
  return untimed_futex && (call[2] & FUTEX_PRIVATE_FLAG) != 0 ? TaskState::waiting_for_a_thread
                                                              : TaskState::waiting_for_the_world;
}

Time cpu_time_of(pid_t task) {
  // Linux numbers a thread's CPU clock this way. Asking libc needs a handle, which can go stale.
  const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(task) << 3U | 6U);
  timespec used{};
  clock_gettime(clock, &used);
  return std::chrono::seconds{used.tv_sec} + Time{used.tv_nsec};
}

std::vector<pid_t> all_tasks() {
  std::vector<pid_t> tasks;
  DIR* folder = opendir("/proc/self/task");
  if (folder == nullptr) return tasks;
  while (const dirent* entry = readdir(folder)) {
    const auto task = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (task > 0) tasks.push_back(task);
  }
  closedir(folder);
  return tasks;
}

}  // namespace copysim::preload
