#include "cli/work_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace copysim::cli {
namespace {

/// The owner holds a lock on this file. Where a folder is shared, another host may not see that.
std::string lock_name() {
  utsname system{};
  uname(&system);
  return std::string{"in-use-on-"} + system.nodename;
}

void remove_if_abandoned(const std::filesystem::path& folder) {
  struct stat status {};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
    return;
  const int lock = open((folder / lock_name()).c_str(), O_RDWR | O_CLOEXEC);
  if (lock < 0) return;
  std::error_code ignored;
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) remove_all(folder, ignored);
  close(lock);
}

}  // namespace

WorkFolder::WorkFolder() {
  // The file gets its name only once it is locked.
  m_lock.reset(std::fopen((*this / "lock").c_str(), "we"));
  std::error_code ignored;
  if (m_lock && flock(fileno(m_lock.get()), LOCK_EX) == 0) {
    rename(*this / "lock", *this / lock_name(), ignored);
  }
  for (const auto& entry : std::filesystem::directory_iterator(path().parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with("copysim-") && entry.path() != path()) {
      remove_if_abandoned(entry);
    }
  }
}

}  // namespace copysim::cli
