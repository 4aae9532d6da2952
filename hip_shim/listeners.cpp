#include "hip_shim/listeners.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "hip_shim/python_line.h"

namespace copysim::hip {
namespace {

constinit std::atomic<Listener*> the_listener = nullptr;
__thread Call* current_call = nullptr;
__thread bool listener_knows_call = false;

/// The ranges that are open before any GPU is. Further ones, and the ends of long names, are lost.
class EarlyRanges {
 public:
  // A pthread mutex would be one more thing for the scheduler to order.
  void lock() {
    while (m_is_locked.test_and_set(std::memory_order_acquire)) sched_yield();
  }
  void unlock() { m_is_locked.clear(std::memory_order_release); }

  void add(std::uint64_t id, std::string_view name) {
    if (m_count == m_ranges.size()) return;
    Range& range = m_ranges[m_count++] = {.id = id};
    std::copy_n(name.begin(), std::min(name.size(), range.name.size() - 1), range.name.begin());
  }
  void remove(std::uint64_t id) {
    const auto has_id = [id](const Range& range) { return range.id == id; };
    m_count =
        std::remove_if(m_ranges.begin(), m_ranges.begin() + m_count, has_id) - m_ranges.begin();
  }
  void hand_to(Listener& listener) {
    for (std::size_t index = 0; index < m_count; ++index) {
      listener.range_started(m_ranges[index].id, m_ranges[index].name.data());
    }
    m_count = 0;
  }

 private:
  struct Range {
    std::uint64_t id = 0;
    std::array<char, 256> name{};
  };

  std::atomic_flag m_is_locked;
  std::array<Range, 64> m_ranges{};
  std::size_t m_count = 0;
};

constinit EarlyRanges early_ranges;

/// Returns the listener, or if there is none yet runs `keep` and returns null.
Listener* listener_or(auto keep) {
  if (Listener* listener = the_listener) return listener;
  const std::scoped_lock lock(early_ranges);
  if (the_listener == nullptr) keep();
  return the_listener;
}

}  // namespace

bool begin_call(Call& call) {
  if (current_call != nullptr) return false;
  call.event.script_line = python_line();
  current_call = &call;
  copysim_hip_catch_up();
  return true;
}

void end_call(Call& call, int error) {
  copysim_hip_catch_up();
  current_call = nullptr;
  if (std::exchange(listener_knows_call, false)) the_listener.load()->call_ended(call, error);
}

void start_range(std::uint64_t id, const char* name) {
  if (name == nullptr) name = "";
  if (Listener* listener = listener_or([&] { early_ranges.add(id, name); })) {
    listener->range_started(id, name);
  }
}

void end_range(std::uint64_t id) {
  if (Listener* listener = listener_or([&] { early_ranges.remove(id); })) listener->range_ended(id);
}

}  // namespace copysim::hip

void copysim_hip_listen(copysim::hip::Listener* listener) {
  using namespace copysim::hip;
  const std::scoped_lock lock(early_ranges);
  early_ranges.hand_to(*listener);
  the_listener = listener;
}

void copysim_hip_catch_up() {
  using namespace copysim::hip;
  Listener* listener = the_listener;
  if (listener != nullptr && current_call != nullptr && !std::exchange(listener_knows_call, true)) {
    listener->call_began(*current_call);
  }
}
