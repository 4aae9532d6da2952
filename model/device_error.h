#pragma once

#include <stdexcept>
#include <string>

#include "events/records.h"

namespace copysim::model {

/// Something that the simulated hardware cannot go on from. It ends the program with a finding.
class DeviceError : public std::runtime_error {
 public:
  DeviceError(events::FindingKind kind, const std::string& message)
      : std::runtime_error(message), m_kind(kind) {}

  static DeviceError fault(const std::string& message) {
    return {events::FindingKind::fault, message};
  }
  static DeviceError unsupported(const std::string& message) {
    return {events::FindingKind::unsupported, message};
  }

  [[nodiscard]] events::FindingKind kind() const { return m_kind; }

  /// The same error, said to have happened in `where`.
  [[nodiscard]] DeviceError within(std::string_view where) const {
    return {m_kind, std::string{where} + ": " + what()};
  }

 private:
  events::FindingKind m_kind;
};

}  // namespace copysim::model
