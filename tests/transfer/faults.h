#pragma once

#include <atomic>

/// Stands between a program and HSA, to count calls and to make some go wrong.
namespace copysim::testing {

struct Faults {
  /// Submissions are numbered from 1. These two also come from REFUSE_COPY and SHORTEN_COPIES_OF.
  std::atomic<long> refused_submission;
  /// Copies of this size lose their last byte.
  std::atomic<long> shortened_size;
  std::atomic<bool> refuses_pins;

  std::atomic<long> submissions;
  std::atomic<long> pins;
  std::atomic<long> most_pins;
};

Faults& faults();

}  // namespace copysim::testing
