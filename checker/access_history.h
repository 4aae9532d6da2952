#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "checker/vector_clock.h"
#include "events/records.h"
#include "model/memory/byte_set.h"
#include "sources/call_stacks.h"

namespace copysim::checker {

using events::StackId;

struct StreamWork;

/// Who touched memory, in the words that a finding needs.
struct Actor {
  enum class Kind { copy, kernel, cpu, release };

  static Actor of(const events::ApiCall& call, events::ThreadId thread);

  [[nodiscard]] bool is_host() const { return kind == Kind::cpu || kind == Kind::release; }
  [[nodiscard]] std::string describe() const;

  Kind kind{};
  std::string_view call;
  StackId stack{};
  events::ThreadId thread{};
  Bytes bytes;
  std::string_view unit;
  std::string kernel;
  /// For a linear copy: what to add to a destination address to get its source.
  std::optional<Address> source_shift;
  /// For the work of a HIP call.
  std::optional<std::uint64_t> stream;
  std::shared_ptr<StreamWork> stream_work;
};

struct AccessRecord {
  /// Where the bytes really are.
  model::ByteSet bytes;
  events::Access access{};
  Epoch epoch;
  Actor actor;
  /// The allocation or lock that it went through, and what to add to get that one's addresses.
  events::AllocationId through{};
  Address shift = 0;
  /// A write so small that the host may be polling it.
  bool is_flag = false;
};

/// The accesses that a later one could still be unordered with.
class AccessHistory {
 public:
  using Conflict = std::function<void(const AccessRecord& earlier, const AccessRecord& later,
                                      Address first_shared)>;

  /// Reports each conflicting access that `clock` does not know. The host has no conflicts with
  /// itself: those are a thread sanitizer's.
  void check(const AccessRecord& access, const VectorClock& clock, const Conflict& conflict);
  /// The same, and keeps the access in place of those before it that it makes redundant.
  void check_and_add(AccessRecord&& access, const VectorClock& clock, const Conflict& conflict);

  /// Shows `visit` the records whose bounds overlap, and drops those for which it returns true.
  void erase_within(AddressRange range, const std::function<bool(const AccessRecord&)>& visit);
  /// Drops what `clock` knows. The caller vouches that every later access will know that too.
  void forget(const VectorClock& clock);
  [[nodiscard]] std::size_t size() const { return m_size; }

 private:
  struct Entry {
    AccessRecord record;
    std::uint64_t serial = 0;
  };

  void erase_where(auto is_unwanted);
  void erase_overlapping(AddressRange range, auto is_unwanted);

  /// By the bit width of their span, which bounds how far before a range an overlap can begin.
  std::map<unsigned, std::multimap<Address, Entry>> m_records;
  std::size_t m_size = 0;
  std::uint64_t m_added = 0;
};

}  // namespace copysim::checker
