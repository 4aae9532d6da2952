// Two threads upload one pageable buffer to two GPUs with HCC's own engine. The arguments are the
// bench's HCC module, and `pin` or `stage`.

#include <dlfcn.h>

#include <array>
#include <thread>

#include "bench/copier.h"
#include "tests/hsa/hsa_machine.h"

int main(int /*argc*/, char** argv) {
  using namespace copysim;
  using namespace copysim::testing;
  auto* const make = reinterpret_cast<decltype(&bench::copysim_new_hcc_copier)>(
      dlsym(dlopen(argv[1], RTLD_NOW), "copysim_new_hcc_copier"));
  const auto mode = std::string_view{argv[2]} == "pin" ? transfer::CopyMode::pin_in_place
                                                       : transfer::CopyMode::staging;
  const Data data = pattern(8 * mib, 1);
  const std::array<Buffer, 2> buffers{Buffer{gpu(0), data.size()}, Buffer{gpu(1), data.size()}};
  const auto upload = [&](const Buffer* buffer) {
    make(buffer->agent(), cpu().agent, false, {})
        ->upload(buffer->at(), std::as_bytes(std::span{data}), mode);
  };
  {
    const std::jthread first(upload, &buffers.front());
    const std::jthread second(upload, &buffers.back());
  }
  return buffers[0].read() == data && buffers[1].read() == data ? 0 : 1;
}
