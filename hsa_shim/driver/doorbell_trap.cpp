#include "hsa_shim/driver/doorbell_trap.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>

#include "preload/hooks/simulator.h"

namespace copysim::driver {
namespace {

constexpr greg_t single_step_flag = 0x100;

DoorbellTrap* the_trap = nullptr;
thread_local int own_blocking_calls = 0;
thread_local sigset_t mask_before_call;

greg_t& flags_of(void* context) {
  return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*), struct sigaction& previous) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  // The waiting runs the model, whose own faults must still be caught.
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  sigaction(signal, &action, &previous);
}

}  // namespace

DoorbellTrap::DoorbellTrap(Actions actions) : m_actions(std::move(actions)) { the_trap = this; }

void DoorbellTrap::add_page(AddressRange page) {
  m_pages.push_back(page);
  set_writable(m_blocking_calls == 0);
}

void DoorbellTrap::remove_page(AddressRange page) {
  std::erase_if(m_pages, [&](AddressRange each) { return each.begin == page.begin; });
}

void DoorbellTrap::set_writable(bool writable) const {
  for (const AddressRange page : m_pages) {
    mprotect(pointer_to(page.begin), page.size().count(), PROT_READ | (writable ? PROT_WRITE : 0));
  }
}

bool DoorbellTrap::is_in_blocking_call() { return own_blocking_calls != 0; }

void DoorbellTrap::begin_blocking_call() {
  if (own_blocking_calls++ == 0) {
    sigset_t needed;
    sigemptyset(&needed);
    sigaddset(&needed, SIGSEGV);
    sigaddset(&needed, SIGTRAP);
    pthread_sigmask(SIG_UNBLOCK, &needed, &mask_before_call);
  }
  if (m_blocking_calls++ != 0) return;
  handle(SIGSEGV, on_fault, m_programs_fault_action);
  handle(SIGTRAP, on_step, m_programs_step_action);
  set_writable(false);
}

void DoorbellTrap::end_blocking_call() {
  if (--own_blocking_calls == 0) pthread_sigmask(SIG_SETMASK, &mask_before_call, nullptr);
  if (--m_blocking_calls != 0) return;
  set_writable(true);
  sigaction(SIGSEGV, &m_programs_fault_action, nullptr);
  sigaction(SIGTRAP, &m_programs_step_action, nullptr);
}

void DoorbellTrap::on_fault(int /*signal*/, siginfo_t* info, void* context) {
  const auto holds_it = [&](AddressRange page) { return page.contains(address_of(info->si_addr)); };
  if (std::ranges::none_of(the_trap->m_pages, holds_it)) {
    // The access faults again, and goes to whoever handled faults before.
    sigaction(SIGSEGV, &the_trap->m_programs_fault_action, nullptr);
    return;
  }
  const preload::Turn turn;
  if (is_in_blocking_call()) the_trap->m_actions.before_store();
  the_trap->set_writable(true);
  flags_of(context) |= single_step_flag;
}

void DoorbellTrap::on_step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  flags_of(context) &= ~single_step_flag;
  const preload::Turn turn;
  the_trap->set_writable(false);
  if (is_in_blocking_call()) the_trap->m_actions.after_store();
}

}  // namespace copysim::driver
