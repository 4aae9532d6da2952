#include "hsa_shim/simulated/checked_calls.h"

#include <span>
#include <tuple>

#include "checker/checker.h"
#include "hsa_shim/api/orderings.h"
#include "hsa_shim/api/recording.h"
#include "preload/session.h"

namespace copysim::hsa {
namespace {

using checker::Checker;
using checker::CopyRequest;
using checker::Fault;
using front::value_address;

constinit Table unchecked{};
constexpr hsa_status_t injected_status = HSA_STATUS_ERROR_OUT_OF_RESOURCES;

// These are touched only with the turn, and never destroyed.
auto& cpu_agents = *new std::set<std::uint64_t>;
std::uint64_t runtime_users = 0;

/// Runs `action(checker)` with the turn, if there is a checker.
void if_checking(auto action) {
  preload::Session* session = preload::Session::current();
  if (session == nullptr || session->checker() == nullptr) return;
  const preload::Turn turn(&session->hooks());
  action(*session->checker());
}

/// Forwards a call unless `before(checker, call)` says that it fails, and then tells `after`.
template <auto Slot>
hsa_status_t checked(auto before, auto after, auto... arguments) {
  checker::Call call;
  bool fails = false;
  if_checking([&](Checker& checker) {
    checker.begin(call, entry_name<Slot>());
    fails = before(checker, call);
  });
  const hsa_status_t status = fails ? injected_status : (unchecked.*Slot)(arguments...);
  if (call.actor.call.empty()) return status;
  if_checking([&](Checker& checker) {
    after(checker, call, status == HSA_STATUS_SUCCESS);
    checker.end(call);
  });
  return status;
}

constexpr auto nothing = [](const auto&...) { return false; };

AddressRange range_of(const void* pointer, std::size_t size) {
  const Address start = address_of(pointer);
  return AddressRange::of(start, Bytes{std::min(size, ~start)});
}

template <auto Slot>
hsa_status_t checked_copy(auto describe, auto... arguments) {
  return checked<Slot>(
      [&](Checker& checker, checker::Call& call) {
        checker.request_copy(call, describe());
        checker.injects(Fault::link, call);
        return checker.injects(Fault::submission, call);
      },
      [](Checker& checker, const checker::Call& call, bool succeeded) {
        if (!succeeded) checker.copy_was_refused(call);
      },
      arguments...);
}

CopyRequest with_signals(CopyRequest request, uint32_t count, const hsa_signal_t* dependencies,
                         hsa_signal_t completion) {
  for (const hsa_signal_t signal : front::listed(count, dependencies)) {
    request.dependencies.push_back(value_address(signal));
  }
  request.completion = value_address(completion);
  return request;
}

template <auto Slot, class... More>
hsa_status_t check_async_copy(void* destination, hsa_agent_t destination_agent, const void* source,
                              hsa_agent_t source_agent, size_t size, uint32_t count,
                              const hsa_signal_t* dependencies, hsa_signal_t completion,
                              More... more) {
  const auto side = [&](const void* pointer, hsa_agent_t agent) {
    return CopyRequest::Side{.range = range_of(pointer, size),
                             .is_said_to_be_on_cpu = cpu_agents.contains(agent.handle)};
  };
  const auto describe = [&] {
    return with_signals(
        {side(destination, destination_agent), side(source, source_agent), Bytes{size}}, count,
        dependencies, completion);
  };
  return checked_copy<Slot>(describe, destination, destination_agent, source, source_agent, size,
                            count, dependencies, completion, more...);
}

hsa_status_t check_rectangle(const hsa_pitched_ptr_t* destination, const hsa_dim3_t* to,
                             const hsa_pitched_ptr_t* source, const hsa_dim3_t* from,
                             const hsa_dim3_t* range, hsa_agent_t agent,
                             hsa_amd_copy_direction_t direction, uint32_t count,
                             const hsa_signal_t* dependencies, hsa_signal_t completion) {
  const Bytes volume = range == nullptr ? Bytes{} : Bytes{range->x} * range->y * range->z;
  const auto side = [&](const hsa_pitched_ptr_t* box, const hsa_dim3_t* corner) {
    if (box == nullptr || corner == nullptr || volume == Bytes{}) return CopyRequest::Side{};
    const Address first =
        address_of(box->base) + corner->x + corner->y * box->pitch + corner->z * box->slice;
    const std::size_t span = range->x + (range->y - 1) * box->pitch + (range->z - 1) * box->slice;
    return CopyRequest::Side{.range = range_of(pointer_to(first), span),
                             .has_gaps = Bytes{span} != volume};
  };
  const auto describe = [&] {
    return with_signals({side(destination, to), side(source, from), volume}, count, dependencies,
                        completion);
  };
  return checked_copy<&Table::hsa_amd_memory_async_copy_rect>(describe, destination, to, source,
                                                              from, range, agent, direction, count,
                                                              dependencies, completion);
}

hsa_status_t check_blocking_copy(void* destination, const void* source, size_t size) {
  const auto describe = [&] {
    return CopyRequest{{range_of(destination, size)}, {range_of(source, size)}, Bytes{size}};
  };
  return checked_copy<&Table::hsa_memory_copy>(describe, destination, source, size);
}

hsa_status_t check_fill(void* destination, uint32_t value, size_t count) {
  const std::size_t size = count * sizeof value;
  const auto describe = [&] { return CopyRequest{{range_of(destination, size)}, {}, Bytes{size}}; };
  return checked_copy<&Table::hsa_amd_memory_fill>(describe, destination, value, count);
}

template <auto Slot, class Pool, class... More>
hsa_status_t check_allocation(Pool pool, size_t size, More... more) {
  return checked<Slot>(
      [](Checker& checker, const checker::Call& call) {
        return checker.injects(Fault::allocation, call);
      },
      [&](Checker& checker, const checker::Call& call, bool succeeded) {
        if (succeeded)
          checker.allocated(call, range_of(*std::get<void**>(std::tuple{more...}), size));
      },
      pool, size, more...);
}

template <auto Slot, class... More>
hsa_status_t check_lock(void* host, size_t size, hsa_agent_t* agents, int count, More... more) {
  return checked<Slot>(
      [&](Checker& checker, const checker::Call& call) {
        std::set<std::uint64_t> gpus;
        for (int index = 0; agents != nullptr && index < count; ++index) {
          if (!cpu_agents.contains(agents[index].handle)) gpus.insert(agents[index].handle);
        }
        checker.locking(call, range_of(host, size), std::move(gpus));
        return checker.injects(Fault::lock, call);
      },
      [&](Checker& checker, const checker::Call& call, bool succeeded) {
        void** alias = std::get<void**>(std::tuple{more...});
        checker.locked(call, range_of(host, size),
                       succeeded ? std::optional{address_of(*alias)} : std::nullopt);
      },
      host, size, agents, count, more...);
}

template <auto Slot, auto Tell>
hsa_status_t check_release(void* pointer) {
  const auto before = [&](Checker& checker, const checker::Call& call) {
    (checker.*Tell)(call, address_of(pointer));
    return false;
  };
  return checked<Slot>(before, nothing, pointer);
}

template <auto Slot, class... Arguments>
hsa_status_t check_signal_creation(Arguments... arguments) {
  const auto after = [&](Checker& checker, const checker::Call& call, bool succeeded) {
    const hsa_signal_t* signal = std::get<hsa_signal_t*>(std::tuple{arguments...});
    if (succeeded) checker.created_signal(call, value_address(*signal));
  };
  return checked<Slot>(nothing, after, arguments...);
}

hsa_status_t check_signal_destruction(hsa_signal_t signal) {
  if_checking([&](Checker& checker) { checker.destroying_signal(value_address(signal)); });
  return unchecked.hsa_signal_destroy(signal);
}

using SignalChange = checker::Ordering::Change;

/// Whatever is not a signal of the program's is a doorbell.
template <SignalChange Kind, auto Slot, class Result, class... Values>
Result check_signal_change(hsa_signal_t signal, Values... values) {
  const Address address = value_address(signal);
  checker::Call call;
  if_checking([&](Checker& checker) {
    const bool is_doorbell = !checker.is_signal(address);
    checker.begin(call, entry_name<Slot>(),
                  is_doorbell ? Checker::Stack::wanted : Checker::Stack::not_wanted);
    if (is_doorbell) checker.injects(Fault::link, call);
    // A call that returns the old value shows the thread who wrote it.
    if (!std::is_void_v<Result>) checker.thread_saw_signal(address);
    checker.changing_signal(address, std::is_void_v<Result> ? Kind : SignalChange::updates);
  });
  const auto finish = [&] {
    if_checking([&](Checker& checker) {
      checker.ordering().settle_signal(address);
      if (!std::is_void_v<Result>) checker.thread_saw_signal(address);
      checker.end(call);
    });
  };
  if constexpr (std::is_void_v<Result>) {
    (unchecked.*Slot)(signal, values...);
    finish();
  } else {
    const Result result = (unchecked.*Slot)(signal, values...);
    finish();
    return result;
  }
}

template <SignalChange Kind, auto Slot, class Result, class... Values>
void wrap_signal_change(Result (*&entry)(hsa_signal_t, Values...)) {
  entry = check_signal_change<Kind, Slot, Result, Values...>;
}

template <SignalChange Kind, auto... Slots>
void wrap_signal_changes(Table& table) {
  (wrap_signal_change<Kind, Slots>(table.*Slots), ...);
}

/// Asking for the kind of an agent would take simulated time, so this overhears the program.
hsa_status_t overhear_agent_info(hsa_agent_t agent, hsa_agent_info_t attribute, void* value) {
  const hsa_status_t status = unchecked.hsa_agent_get_info(agent, attribute, value);
  if (status == HSA_STATUS_SUCCESS && attribute == HSA_AGENT_INFO_DEVICE &&
      *static_cast<hsa_device_type_t*>(value) == HSA_DEVICE_TYPE_CPU) {
    if_checking([&](Checker&) { cpu_agents.insert(agent.handle); });
  }
  return status;
}

hsa_status_t count_init() {
  const hsa_status_t status = unchecked.hsa_init();
  if (status == HSA_STATUS_SUCCESS) if_checking([](Checker&) { ++runtime_users; });
  return status;
}

hsa_status_t count_shut_down() {
  if_checking([](Checker& checker) {
    if (runtime_users == 0 || --runtime_users != 0) return;
    checker.runtime_stops();
    cpu_agents.clear();
  });
  return unchecked.hsa_shut_down();
}

}  // namespace

Table with_checking(const Table& calls) {
  unchecked = calls;
  Table table = calls;
  table.hsa_init = count_init;
  table.hsa_shut_down = count_shut_down;
  table.hsa_agent_get_info = overhear_agent_info;

  table.hsa_amd_memory_async_copy = check_async_copy<&Table::hsa_amd_memory_async_copy>;
  table.hsa_amd_memory_async_copy_on_engine =
      check_async_copy<&Table::hsa_amd_memory_async_copy_on_engine>;
  table.hsa_amd_memory_async_copy_rect = check_rectangle;
  table.hsa_memory_copy = check_blocking_copy;
  table.hsa_amd_memory_fill = check_fill;

  table.hsa_memory_allocate = check_allocation<&Table::hsa_memory_allocate>;
  table.hsa_amd_memory_pool_allocate = check_allocation<&Table::hsa_amd_memory_pool_allocate>;
  table.hsa_amd_memory_lock = check_lock<&Table::hsa_amd_memory_lock>;
  table.hsa_amd_memory_lock_to_pool = check_lock<&Table::hsa_amd_memory_lock_to_pool>;
  table.hsa_memory_free = check_release<&Table::hsa_memory_free, &Checker::freeing>;
  table.hsa_amd_memory_pool_free =
      check_release<&Table::hsa_amd_memory_pool_free, &Checker::freeing>;
  table.hsa_amd_memory_unlock = check_release<&Table::hsa_amd_memory_unlock, &Checker::unlocking>;

  table.hsa_signal_create = check_signal_creation<&Table::hsa_signal_create>;
  table.hsa_amd_signal_create = check_signal_creation<&Table::hsa_amd_signal_create>;
  table.hsa_signal_destroy = check_signal_destruction;
  wrap_signal_changes<SignalChange::replaces, COPYSIM_SIGNAL_REPLACEMENTS>(table);
  wrap_signal_changes<SignalChange::updates, COPYSIM_SIGNAL_UPDATES>(table);
  return table;
}

}  // namespace copysim::hsa
