#pragma once

#include <ucontext.h>

#include <map>

#include "checker/checker.h"

namespace copysim::simulator {

/// Shows the checker the CPU's plain loads and stores, by protecting the program's buffers for as
/// long as any work has not been waited for. All of it needs the turn.
class PageGuard final : public events::Observer {
 public:
  /// It must last as long as the process.
  explicit PageGuard(checker::Checker& checker);

  void library_will_touch(AddressRange range) override;
  /// Protects again what the simulator has had to open for itself.
  void returning_to_program() override;
  void forked() override { open_all(); }

 private:
  struct Region {
    AddressRange pages;
    bool is_closed = false;
    bool was_opened_for_simulator = false;
  };

  static void close(Region& region);
  void open_all();
  void update();
  bool on_fault(Address address, ucontext_t& context);
  /// Returns false if the access would fault without us too.
  bool let_through(Region& region, Address address, ucontext_t& context);

  checker::Checker& m_checker;
  std::map<Address, Region> m_regions;       ///< By their ends.
  std::map<Address, std::uint32_t> m_steps;  ///< By page, since the last call.
  bool m_simulator_has_opened = false;
};

}  // namespace copysim::simulator
