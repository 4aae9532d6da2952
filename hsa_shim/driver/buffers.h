#pragma once

#include <linux/kfd_ioctl.h>

#include <map>

#include "hsa_shim/driver/backing_file.h"
#include "hsa_shim/driver/doorbell_trap.h"
#include "session/session.h"

namespace copysim::driver {

/// The driver's buffer objects. ROCr chooses their addresses.
class BufferObjects {
 public:
  /// Set while the calling thread allocates for the program, and not for ROCr's own use.
  static thread_local bool serves_program;

  BufferObjects(session::Session& session, const BackingFile& file, DoorbellTrap& trap)
      : m_session(session), m_platform(session.platform()), m_file(file), m_trap(trap) {}

  void allocate(kfd_ioctl_alloc_memory_of_gpu_args& request);
  void free(const kfd_ioctl_free_memory_of_gpu_args& request);
  void map(kfd_ioctl_map_memory_to_gpu_args& request);
  void unmap(kfd_ioctl_unmap_memory_from_gpu_args& request);

 private:
  struct Buffer {
    AddressRange range;
    std::uint32_t flags = 0;
    /// Null for doorbells and registers.
    model::Allocation* allocation = nullptr;
  };

  model::Allocation* place(const Buffer& buffer, NodeId gpu, std::uint64_t offset);
  Buffer& buffer(std::uint64_t handle);
  void set_access(auto& request, bool granted);

  session::Session& m_session;
  model::Platform& m_platform;
  const BackingFile& m_file;
  DoorbellTrap& m_trap;
  std::map<std::uint64_t, Buffer> m_buffers;
  std::uint64_t m_handles = 0;
  std::uint64_t m_next_offset = BackingFile::first_buffer;
};

}  // namespace copysim::driver
