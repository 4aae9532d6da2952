// HSA programs whose calls do not depend on timing, for recording and comparing.

#include <copysim/copy_engine.h>

#include <cstdio>
#include <functional>
#include <future>
#include <map>
#include <span>
#include <thread>

#include "tests/hsa/hsa_machine.h"

namespace copysim::testing {
namespace {

using Numbers = std::vector<std::size_t>;

void copy_and_wait(const Buffer& to, const Buffer& from, const Signal& done) {
  done.set(1);
  start_copy(to, from, done);
  done.wait();
}

/// COUNT BYTES
void blocking(const Numbers& numbers) {
  const Buffer host(cpu(), numbers.at(1));
  const Buffer device(gpu(), numbers.at(1));
  const Signal done;
  for (std::size_t count = 0; count < numbers.at(0); ++count) copy_and_wait(device, host, done);
}

/// COUNT BYTES, all submitted before the first wait.
void queued(const Numbers& numbers) {
  const Buffer host(cpu(), numbers.at(1));
  const Buffer device(gpu(), numbers.at(1));
  const Signal done(static_cast<hsa_signal_value_t>(numbers.at(0)));
  for (std::size_t count = 0; count < numbers.at(0); ++count) start_copy(device, host, done);
  done.wait();
}

/// OVERLAPS: an upload and a download, together or in turn.
void both_ways(const Numbers& numbers) {
  const Buffer up_from(cpu(), 4 * mib);
  const Buffer up_to(gpu(), 4 * mib);
  const Buffer down_from(gpu(), 4 * mib);
  const Buffer down_to(cpu(), 4 * mib);
  const Signal up;
  const Signal down;
  start_copy(up_to, up_from, up);
  start_copy(down_to, down_from, down,
             numbers.at(0) != 0 ? std::vector<hsa_signal_t>{} : std::vector<hsa_signal_t>{up});
  up.wait();
  down.wait();
}

/// Dependencies through an engine, a blit kernel, a peer and the host, with a gate and a sleep.
void chain(const Numbers& /*numbers*/) {
  const Buffer source(cpu(), 2 * mib);
  const Buffer first(gpu(0), 2 * mib);
  const Buffer second(gpu(0), 2 * mib);
  const Buffer peer(gpu(1), 2 * mib);
  const Buffer back(cpu(), 2 * mib);
  const Buffer result(cpu(), 2 * mib);
  const std::array<Signal, 6> done;
  start_copy(first, source, done[1], {done[0]});
  start_copy(second, first, done[2], {done[1]});
  start_copy(peer, second, done[3], {done[2]});
  start_copy(back, peer, done[4], {done[3], done[2]});
  start_copy(result, back, done[5], {done[4]});
  std::this_thread::sleep_for(std::chrono::microseconds{50});
  done[0].set(0);
  done[5].wait();

  Data pageable(mib);
  check(hsa_memory_copy(first.at(), pageable.data(), pageable.size()));
  check(hsa_amd_memory_fill(second.at(), 7, 64 * kib));
}

/// One thread is limited by the link and one by calls, so which ends last depends on the machine.
void threads(const Numbers& /*numbers*/) {
  HsaMachine::get();
  std::promise<void> first_half;
  std::thread by_link([&] {
    blocking({2, 4 * mib});
    first_half.set_value();
    blocking({2, 4 * mib});
  });
  std::thread by_calls([&] {
    const Buffer device(gpu(1), kib);
    const Buffer host(cpu(), kib);
    const Signal done;
    first_half.get_future().wait();
    for (int count = 0; count < 100; ++count) copy_and_wait(host, device, done);
  });
  by_calls.join();
  by_link.join();
  blocking({1, mib});
}

/// Pageable copies of several sizes. The numbers are the copy engine's first settings, in order.
void engine(const Numbers& numbers) {
  transfer::EngineSettings settings;
  const std::array fields{&settings.buffers, &settings.buffer_size, &settings.direct_below,
                          &settings.pin_uploads_above, &settings.pin_downloads_above};
  for (std::size_t index = 0; index < numbers.size(); ++index) *fields.at(index) = numbers[index];
  transfer::CopyEngine copier(gpu().agent, cpu().agent, settings);
  const Buffer device(gpu(), 6 * mib);
  std::vector<std::byte> host(device.size());
  for (const std::size_t size : {6 * mib, 2 * kib, 200 * kib, 3 * mib, 900 * kib}) {
    copier.upload(device.at(), std::span{host}.first(size));
    copier.download(std::span{host}.first(size), device.at());
  }
}

}  // namespace
}  // namespace copysim::testing

int main(int argc, char** argv) {
  using namespace copysim::testing;
  const std::map<std::string, std::function<void(const Numbers&)>> workloads{
      {"blocking", blocking}, {"queued", queued},   {"both-ways", both_ways},
      {"chain", chain},       {"threads", threads}, {"engine", engine}};
  try {
    Numbers numbers;
    for (int index = 2; index < argc; ++index) numbers.push_back(std::stoull(argv[index]));
    workloads.at(argc > 1 ? argv[1] : "")(numbers);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "copy_workloads: %s\n", error.what());
    return 1;
  }
}
