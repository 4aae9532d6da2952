#pragma once

#include <cstdio>
#include <memory>

#include "common/scratch_folder.h"

namespace copysim::cli {

/// A temporary folder that does not outlast even a killed process for long: making one removes
/// those whose owners are gone. Throws std::system_error.
class WorkFolder : public ScratchFolder {
 public:
  WorkFolder();

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> m_lock{nullptr, std::fclose};
};

}  // namespace copysim::cli
