// Makes a seeded sequence of HSA calls, some of them invalid, and prints each one's status and a
// hash of the data that it left. Two runtimes that behave alike print the same.

#include <array>
#include <cstdio>
#include <deque>
#include <random>
#include <string_view>

#include "tests/hsa/hsa_machine.h"

namespace copysim::testing {
namespace {

constexpr std::size_t capacity = 2 * mib + 64;

class Caller {
 public:
  explicit Caller(std::uint32_t seed) : m_random(seed) {
    for (const Node* node : {&cpu(), &cpu(), &gpu(0), &gpu(0), &gpu(1)}) {
      m_buffers.emplace_back(*node, capacity).write(pattern(capacity, m_random()));
    }
  }

  void call_one() {
    constexpr std::array calls{&Caller::copy,      &Caller::copy,          &Caller::copy,
                               &Caller::rectangle, &Caller::blocking_copy, &Caller::fill,
                               &Caller::allocate,  &Caller::lock_and_copy, &Caller::create_queue};
    const std::size_t first = below(m_buffers.size());
    const std::size_t second = (first + 1 + below(m_buffers.size() - 1)) % m_buffers.size();
    const Buffer& to = m_buffers[first];
    const std::size_t choice = below(calls.size());
    const hsa_status_t status = (this->*calls.at(choice))(to, m_buffers[second]);

    // The CPU reads device memory in place, so checking adds no copy to the trace.
    const std::string_view bytes{reinterpret_cast<const char*>(to.at()), capacity};
    std::printf("call %zu: status %#x, data %zx\n", choice, status,
                std::hash<std::string_view>{}(bytes));
  }

 private:
  std::size_t below(std::size_t limit) { return m_random() % limit; }
  std::size_t any_size() { return 1 + below(std::size_t{2} << (below(2) == 0 ? 20 : below(21))); }

  /// Now and then, the bad value in place of the good one.
  template <class T>
  T spoil(T good, std::type_identity_t<T> bad = {}) {
    return below(25) == 0 ? bad : good;
  }

  static hsa_status_t finish(hsa_status_t status, bool signals, const Signal& done) {
    if (status == HSA_STATUS_SUCCESS && signals) done.wait();
    return status;
  }

  hsa_status_t copy(const Buffer& to, const Buffer& from) {
    const Signal gate;
    const Signal done;
    const hsa_signal_t dependency = gate;
    const bool gated = below(3) == 0;
    const std::size_t size = spoil(any_size());
    std::uint8_t* destination = spoil(to.at(below(2) * below(64)));
    const std::uint8_t* source = spoil(from.at(below(2) * below(64)));
    const hsa_agent_t agent = spoil(to.agent());
    const std::uint32_t count = spoil<std::uint32_t>(gated ? 1 : 0, gated ? 0 : 1);
    const hsa_status_t status =
        hsa_amd_memory_async_copy(destination, agent, source, from.agent(), size, count,
                                  gated ? &dependency : nullptr, spoil<hsa_signal_t>(done));
    gate.set(0);
    return finish(status, size != 0, done);
  }

  hsa_status_t rectangle(const Buffer& to, const Buffer& from) {
    const auto number = [this](std::size_t limit) {
      return static_cast<std::uint32_t>(below(limit));
    };
    const hsa_dim3_t range{spoil(1 + number(900), 2000), spoil(1 + number(200)), 1 + number(3)};
    const hsa_dim3_t to_offset{number(40), number(5), number(2)};
    const hsa_dim3_t from_offset{number(40), number(5), number(2)};
    const hsa_pitched_ptr_t there{to.at(spoil<std::size_t>(0, 1)), 1024,
                                  spoil<std::size_t>(256 * kib, 1024)};
    const hsa_pitched_ptr_t here{from.at(), spoil<std::size_t>(1000, 1001), 250'000};
    const bool uploads = from.agent().handle == cpu().agent.handle;
    const Signal done;
    return finish(hsa_amd_memory_async_copy_rect(&there, &to_offset, &here, &from_offset, &range,
                                                 uploads ? to.agent() : from.agent(),
                                                 uploads ? hsaHostToDevice : hsaDeviceToDevice, 0,
                                                 nullptr, done),
                  range.y != 0, done);
  }

  hsa_status_t blocking_copy(const Buffer& to, const Buffer& from) {
    std::uint8_t* destination = spoil(to.at(below(2) * below(64)));
    const std::uint8_t* source = spoil(from.at(below(2) * below(64)));
    return hsa_memory_copy(destination, source, spoil(any_size()));
  }

  hsa_status_t fill(const Buffer& to, const Buffer& /*from*/) {
    std::uint8_t* destination = spoil(to.at(4 * below(16)), to.at(2));
    const std::uint32_t value = m_random();
    return hsa_amd_memory_fill(destination, value, spoil(any_size() / 4, capacity));
  }

  hsa_status_t allocate(const Buffer& /*to*/, const Buffer& /*from*/) {
    void* pointer = nullptr;
    const hsa_amd_memory_pool_t pool = spoil((below(2) == 0 ? cpu() : gpu(1)).pool);
    const std::size_t size = spoil(spoil(any_size()), std::size_t{1} << 50);
    hsa_status_t status = hsa_amd_memory_pool_allocate(pool, size, 0, spoil(&pointer));
    if (status != HSA_STATUS_SUCCESS) return status;
    const hsa_agent_t agent = spoil(gpu(0).agent);
    status = hsa_amd_agents_allow_access(spoil(1), &agent, nullptr, pointer);
    check(hsa_amd_memory_pool_free(pointer));
    return status;
  }

  hsa_status_t lock_and_copy(const Buffer& to, const Buffer& /*from*/) {
    const std::size_t size = any_size();
    std::array agents{spoil(gpu(0).agent), gpu(1).agent};
    void* alias = nullptr;
    const hsa_amd_memory_pool_t pool = spoil(cpu().pool, gpu().pool);
    const int count = spoil(2);
    const hsa_status_t status = hsa_amd_memory_lock_to_pool(m_pageable.data(), spoil(size),
                                                            agents.data(), count, pool, 0, &alias);
    if (status != HSA_STATUS_SUCCESS) return status;
    const Signal done;
    check(hsa_amd_memory_async_copy(to.at(), gpu().agent, alias, cpu().agent, size, 0, nullptr,
                                    done));
    done.wait();
    return hsa_amd_memory_unlock(m_pageable.data());
  }

  hsa_status_t create_queue(const Buffer& /*to*/, const Buffer& /*from*/) {
    hsa_queue_t* queue = nullptr;
    const std::uint32_t size = spoil(spoil(64U << below(8), 100), 1U << 20);
    const hsa_agent_t agent = spoil(gpu(below(2)).agent);
    const hsa_status_t status =
        hsa_queue_create(agent, size, spoil(0, 7), nullptr, nullptr, 0, 0, &queue);
    return status == HSA_STATUS_SUCCESS ? hsa_queue_destroy(queue) : status;
  }

  std::mt19937 m_random;
  std::deque<Buffer> m_buffers;
  Data m_pageable = pattern(capacity, 0);
};

}  // namespace
}  // namespace copysim::testing

int main(int /*argc*/, char** argv) {
  copysim::testing::Caller caller(std::stoul(argv[1]));
  for (int count = std::stoi(argv[2]); count > 0; --count) caller.call_one();
}
