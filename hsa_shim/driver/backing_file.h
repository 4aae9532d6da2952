#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "hsa_shim/driver/identity.h"

namespace copysim::driver {

/// One sparse file in memory stands for every device file, so ROCr's own `mmap` calls just work.
class BackingFile {
 public:
  /// Below this offset, each GPU has a page of doorbells.
  static constexpr std::uint64_t first_buffer = std::uint64_t{1} << 40;

  BackingFile() {
    constexpr off_t size = off_t{1} << 60;
    struct stat about {};
    if (ftruncate(m_descriptor, size) != 0 || fstat(m_descriptor, &about) != 0) {
      throw std::system_error(errno, std::generic_category(),
                              "cannot create simulated device files");
    }
    m_identity = {about.st_dev, about.st_ino};
  }
  ~BackingFile() { close(m_descriptor); }
  BackingFile(const BackingFile&) = delete;
  BackingFile& operator=(const BackingFile&) = delete;

  [[nodiscard]] int duplicate() const { return fcntl(m_descriptor, F_DUPFD_CLOEXEC, 0); }

  [[nodiscard]] bool is(int descriptor) const {
    struct stat about {};
    return fstat(descriptor, &about) == 0 && std::pair{about.st_dev, about.st_ino} == m_identity;
  }

  /// The model's own view of a stretch of the file.
  [[nodiscard]] std::byte* map(std::uint64_t offset, Bytes size) const {
    void* view = mmap(nullptr, size.count(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
                      m_descriptor, static_cast<off_t>(offset));
    require(view != MAP_FAILED, ENOMEM);
    return static_cast<std::byte*>(view);
  }

  /// Gives the pages back too.
  static void discard(std::byte* view, Bytes size) {
    madvise(view, size.count(), MADV_REMOVE);
    munmap(view, size.count());
  }

 private:
  int m_descriptor = memfd_create("copysim", MFD_CLOEXEC);
  std::pair<dev_t, ino_t> m_identity;
};

}  // namespace copysim::driver
