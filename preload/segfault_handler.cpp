#include "preload/segfault_handler.h"

#include <csignal>

namespace copysim::preload {
namespace {

struct Handler {
  model::AddressSpace& memory;
  Scheduler::Stop stop;
  struct sigaction previous {};
};

Handler* handler = nullptr;

void on_segfault(int signal, siginfo_t* info, void* context) {
  model::AddressSpace& memory = handler->memory;
  const Address address = address_of(info->si_addr);
  if (memory.may_be_device(address)) {
    const Turn turn;
    if (memory.is_hidden_from_cpu(address)) {
      handler->stop(model::DeviceError::fault(memory.describe_cpu_fault(address)));
    }
  }
  if (const model::Allocation* lock = simulator_depth > 0 ? memory.find_lock(address) : nullptr) {
    handler->stop(model::DeviceError::fault(
        "a GPU touched " + memory.describe(lock->range.begin + (address - address_of(lock->data))) +
        ", which the program has freed or protected since it was locked"));
  }

  if ((handler->previous.sa_flags & SA_SIGINFO) != 0) {
    handler->previous.sa_sigaction(signal, info, context);
  } else {
    sigaction(SIGSEGV, &handler->previous, nullptr);
    raise(SIGSEGV);
  }
}

}  // namespace

void catch_faults_on(model::AddressSpace& memory, Scheduler::Stop stop) {
  handler = new Handler{memory, std::move(stop)};
  struct sigaction action {};
  action.sa_sigaction = on_segfault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &handler->previous);
}

}  // namespace copysim::preload
