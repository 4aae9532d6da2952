#include "cli/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

namespace copysim::cli {
namespace {

std::multimap<pid_t, Descendant> processes_by_parent() {
  std::multimap<pid_t, Descendant> processes;
  std::error_code absent;
  // The /proc of another namespace would give ids that mean other processes here.
  if (std::filesystem::read_symlink("/proc/self", absent) != std::to_string(getpid())) return {};
  for (const auto& entry : std::filesystem::directory_iterator("/proc", absent)) {
    const std::string id = entry.path().filename();
    if (id.find_first_not_of("0123456789") != std::string::npos) continue;
    std::string line;  // "ID (NAME) STATE PARENT ...", and a name can hold anything.
    std::getline(std::ifstream(entry.path() / "stat"), line, '\0');
    const std::size_t name = line.find('(') + 1;
    const std::size_t after_name = line.rfind(')');
    if (after_name == std::string::npos) continue;
    char state = 0;
    pid_t parent = 0;
    std::istringstream(line.substr(after_name + 1)) >> state >> parent;
    // A process whose first thread has ended shows as a zombie, though its others run.
    if (state == 'Z' && hard_link_count(entry.path() / "task", absent) <= 3) continue;
    processes.emplace(parent, Descendant{std::stoi(id), line.substr(name, after_name - name),
                                         state == 'R' || state == 'D'});
  }
  return processes;
}

}  // namespace

bool has_children() {
  siginfo_t unused{};
  return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

std::vector<Descendant> descendants(std::span<const Descendant> spared) {
  if (!has_children()) return {};
  std::multimap<pid_t, Descendant> processes = processes_by_parent();
  std::vector<Descendant> found;
  const auto take_children_of = [&](pid_t parent) {
    while (const auto child = processes.extract(parent)) {
      if (std::ranges::count(spared, child.mapped().id, &Descendant::id) == 0) {
        found.push_back(child.mapped());
      }
    }
  };
  take_children_of(getpid());
  for (std::size_t taken = 0; taken != found.size();) take_children_of(found[taken++].id);
  return found;
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void kill_descendants(std::span<const Descendant> spared) {
  // Any of them may be starting another. One that cannot die must not hold us for ever.
  for (int round = 0; round < 500; ++round) {
    const auto is_killed = [](const Descendant& each) { return kill(each.id, SIGKILL) == 0; };
    if (std::ranges::count_if(descendants(spared), is_killed) == 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
}

}  // namespace copysim::cli
