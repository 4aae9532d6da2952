#pragma once

#include <ucontext.h>

#include <map>

#include "checker/checker.h"

namespace copysim::preload {

/// Shows the checker the CPU's plain loads and stores, by protecting the program's buffers for as
/// long as any work has not been waited for. All of it needs the turn.
class PageGuard {
 public:
  /// It must last as long as the process.
  explicit PageGuard(checker::Checker& checker);

  /// Lets an access through that is checked by other means, or that the kernel is to make.
  void uncover(AddressRange range);
  void open_all();
  /// Protects again what the simulator has had to open for itself.
  void return_to_program();

 private:
  struct Region {
    AddressRange pages;
    bool is_closed = false;
    bool was_opened_for_simulator = false;
  };

  static void close(Region& region);
  void update();
  bool on_fault(Address address, ucontext_t& context);
  /// Returns false if the access would fault without us too.
  bool let_through(Region& region, Address address, ucontext_t& context);

  checker::Checker& m_checker;
  std::map<Address, Region> m_regions;       ///< By their ends.
  std::map<Address, std::uint32_t> m_steps;  ///< By page, since the last call.
  bool m_simulator_has_opened = false;
};

}  // namespace copysim::preload
