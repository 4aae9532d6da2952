#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "common/address.h"
#include "traces/events.h"

namespace copysim::model {

struct Touches;

/// Is told what the hardware does, and in what order it had to. This one ignores it all.
/// A signal is known by the address of its value, and a unit by its label in the trace.
class Observer {
 public:
  /// Whatever the observer wants to keep of a submission. It goes when that work has.
  using Token = std::shared_ptr<void>;

  /// What an operation follows, among those of its own unit.
  enum class Follows { nothing, barriers, all_packets, all_copies };

  virtual ~Observer() = default;

  virtual Token submitted() { return nullptr; }
  /// The unit has waited for the signal.
  virtual void saw_signal(std::string_view /*unit*/, Address /*signal*/) {}
  /// Returns where to note what the operation touches until it finishes, or null.
  virtual Touches* started(const traces::Operation& /*record*/, const Token& /*token*/,
                           Follows /*follows*/) {
    return nullptr;
  }
  /// `signal` already has its new value.
  virtual void finished(const traces::Operation& /*record*/, std::optional<Address> /*signal*/) {}
  /// The operation is about to stop the simulation with a DeviceError.
  virtual void failed(traces::EventId /*operation*/) {}
  /// The unit's unfinished operations never will finish.
  virtual void abandoned(std::string_view /*unit*/) {}
  /// Whether the operation's completion is to be dropped, as an injected fault.
  virtual bool loses_completion(const traces::Operation& /*record*/, Address /*signal*/) {
    return false;
  }

  static Observer& none() {
    static auto* const nobody = new Observer;
    return *nobody;
  }
};

}  // namespace copysim::model
