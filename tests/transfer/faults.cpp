#include "faults.h"

#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <cstdlib>

#define NEXT(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

using copysim::testing::Faults;
using copysim::testing::faults;

Faults& copysim::testing::faults() {
  const auto from_environment = [](const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
  };
  static Faults state{from_environment("REFUSE_COPY"), from_environment("SHORTEN_COPIES_OF")};
  return state;
}

hsa_status_t hsa_amd_memory_async_copy(void* destination, hsa_agent_t destination_agent,
                                       const void* source, hsa_agent_t source_agent, size_t size,
                                       uint32_t count, const hsa_signal_t* dependencies,
                                       hsa_signal_t completion) {
  if (++faults().submissions == faults().refused_submission) {
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  }
  if (static_cast<long>(size) == faults().shortened_size) --size;
  return NEXT(hsa_amd_memory_async_copy)(destination, destination_agent, source, source_agent, size,
                                         count, dependencies, completion);
}

hsa_status_t hsa_amd_memory_lock(void* host, size_t size, hsa_agent_t* agents, int count,
                                 void** agent_address) {
  if (faults().refuses_pins) return HSA_STATUS_ERROR;
  const long held = ++faults().pins;
  faults().most_pins = std::max(faults().most_pins.load(), held);
  return NEXT(hsa_amd_memory_lock)(host, size, agents, count, agent_address);
}

hsa_status_t hsa_amd_memory_unlock(void* host) {
  const hsa_status_t status = NEXT(hsa_amd_memory_unlock)(host);
  --faults().pins;
  return status;
}
