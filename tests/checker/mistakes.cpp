// Each of these makes one mistake, or with a second argument of `right` does the same work without
// it. Most leave so much time that the mistake does no harm in this run.

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "tests/hsa/hsa_machine.h"

namespace copysim::testing {
namespace {

bool is_right = false;

/// The compiler must not turn these into plain loads and stores.
void* (*volatile copy_bytes)(void*, const void*, std::size_t) = std::memcpy;
void* (*volatile set_bytes)(void*, int, std::size_t) = std::memset;

void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds{20}); }
void wait_or_dawdle(const Signal& done) { is_right ? done.wait() : dawdle(); }

std::vector<hsa_signal_t> if_right(const Signal& signal) {
  return is_right ? std::vector<hsa_signal_t>{signal} : std::vector<hsa_signal_t>{};
}

/// An upload that has been submitted.
struct Upload {
  explicit Upload(std::size_t size = 16 * mib) : host(cpu(), size), device(gpu(), size) {
    start_copy(device, host, done);
  }
  ~Upload() { done.wait(); }
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;

  Buffer host;
  Buffer device;
  Signal done;
};

void start_raw(void* to, const Node& to_node, const void* from, const Node& from_node,
               std::size_t size, const Signal& done) {
  check(
      hsa_amd_memory_async_copy(to, to_node.agent, from, from_node.agent, size, 0, nullptr, done));
}

void download_of_upload(bool after_a_pause) {
  const Buffer back(cpu(), 16 * mib);
  const Upload upload;
  if (after_a_pause) dawdle();
  const Signal done;
  start_copy(back, upload.device, done, if_right(upload.done));
  done.wait();
}

void source_overwritten(bool after_a_pause) {
  const Upload upload;
  if (after_a_pause || is_right) wait_or_dawdle(upload.done);
  set_bytes(upload.host.at(mib), 1, 100);
}

void use_download(void (*use)(std::uint8_t*)) {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const Signal done;
  start_copy(host, device, done);
  wait_or_dawdle(done);
  use(host.at(5000));
  done.wait();
}

void exit_after_reading() {
  const Buffer& host = *new Buffer(cpu(), 16 * mib);
  const Signal& done = *new Signal;
  start_copy(host, *new Buffer(gpu(), 16 * mib), done);
  if (is_right) done.wait();
  copy_bytes(Data(64).data(), host.at(), 64);
}

/// The CPU stores just beside the bytes that are being copied, on the same page, and then on them.
void store_beside_copy() {
  const Buffer host(cpu(), 4 * kib);
  const Buffer device(gpu(), 4 * kib);
  const Signal done;
  start_raw(device.at(), gpu(), host.at(100), cpu(), 100, done);
  for (std::size_t offset = 0; offset < (is_right ? 100 : 101); ++offset) {
    *static_cast<volatile std::uint8_t*>(host.at(offset)) = 1;
  }
  done.wait();
}

void freed(bool after_a_pause) {
  const Buffer device(gpu(), mib);
  const Signal done;
  {
    const Buffer host(cpu(), mib);
    start_copy(device, host, done);
    if (after_a_pause || is_right) wait_or_dawdle(done);
  }
  done.wait();
}

void unlocked() {
  const Buffer device(gpu(), mib);
  Data data(mib);
  void* alias = nullptr;
  check(hsa_amd_memory_lock(data.data(), mib, nullptr, 0, &alias));
  const Signal done;
  start_raw(device.at(), gpu(), alias, cpu(), mib, done);
  wait_or_dawdle(done);
  check(hsa_amd_memory_unlock(data.data()));
  done.wait();
}

void overrun() {
  const Buffer host(cpu(), 4 * kib);
  const Buffer device(gpu(), 1000);
  const Signal done;
  start_raw(device.at(), gpu(), host.at(), cpu(), is_right ? 1000 : 1001, done);
  done.wait();
}

void swapped_agents() {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const Signal done;
  start_raw(device.at(), is_right ? gpu() : cpu(), host.at(), is_right ? cpu() : gpu(), mib, done);
  done.wait();
}

void ungranted() {
  const Buffer from(gpu(0), mib);
  const Buffer to(gpu(1), mib, is_right ? Buffer::Grant::all_gpus : Buffer::Grant::none);
  const Signal done;
  start_copy(to, from, done);
  done.wait();
}

/// Two columns of one image, which interleave and overlap only when the second is a word too wide.
void columns() {
  const Buffer host(cpu(), 64 * kib);
  const Buffer back(cpu(), 64 * kib);
  const Buffer device(gpu(), 64 * kib);
  const Signal done(2);
  const auto copy = [&](const Buffer& to, const Buffer& from, std::uint32_t x, auto direction) {
    const hsa_pitched_ptr_t target{to.at(), 256, 0};
    const hsa_pitched_ptr_t source{from.at(), 256, 0};
    const hsa_dim3_t corner{x, 0, 0};
    const hsa_dim3_t size{128, 256, 1};
    check(hsa_amd_memory_async_copy_rect(&target, &corner, &source, &corner, &size, gpu().agent,
                                         direction, 0, nullptr, done));
  };
  copy(device, host, 0, hsaHostToDevice);
  copy(back, device, is_right ? 128 : 124, hsaDeviceToHost);
  done.wait();
}

/// Each thread pins the one buffer for its own GPU, as HCC's engine does.
void rival_locks() {
  Data data(8 * mib);
  std::mutex mutex;
  const auto upload = [&](std::size_t index) {
    const Buffer device(gpu(index), data.size());
    const Signal done;
    const auto lock = is_right ? std::unique_lock{mutex} : std::unique_lock<std::mutex>{};
    hsa_agent_t agent = gpu(index).agent;
    void* alias = nullptr;
    check(hsa_amd_memory_lock(data.data(), data.size(), &agent, 1, &alias));
    start_raw(device.at(), gpu(index), alias, cpu(), data.size(), done);
    done.wait();
    check(hsa_amd_memory_unlock(data.data()));
  };
  const std::jthread first(upload, 0);
  const std::jthread second(upload, 1);
}

/// One engine runs both, but in no order that the program has chosen.
void rival_uploads() {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  std::mutex mutex;
  const auto upload = [&] {
    const Signal done;
    const auto lock = is_right ? std::unique_lock{mutex} : std::unique_lock<std::mutex>{};
    start_copy(device, host, done);
    done.wait();
  };
  const std::jthread first(upload);
  const std::jthread second(upload);
}

/// One thread waits for the copy, and `hand_over(wait, use)` has another use the buffer.
void handed_over(auto hand_over) {
  const Upload upload;
  hand_over([&] { upload.done.wait(); }, [&] { set_bytes(upload.host.at(), 0, 100); });
}

void by_condition(auto wait, auto use) {
  std::mutex mutex;
  std::condition_variable changed;
  bool ready = false;
  const std::jthread waiter([&] {
    wait();
    const std::scoped_lock lock(mutex);
    ready = true;
    changed.notify_one();
  });
  if (is_right) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return ready; });
  } else {
    dawdle();
  }
  use();
}

void by_join(auto wait, auto use) {
  std::jthread waiter(wait);
  is_right ? waiter.join() : dawdle();
  use();
}

/// The flag is already set when it is first looked at, so no hook sees the hand-over.
void by_atomic(auto wait, auto use) {
  std::atomic<bool> ready = false;
  const std::jthread waiter([&] {
    wait();
    ready = true;
  });
  if (is_right) dawdle();
  while (is_right && !ready) dawdle();
  use();
}

void by_callback() {
  const Upload upload;
  std::promise<void> called;
  const auto callback = [](hsa_signal_value_t /*value*/, void* promise) {
    static_cast<std::promise<void>*>(promise)->set_value();
    return false;
  };
  check(hsa_amd_signal_async_handler(upload.done, HSA_SIGNAL_CONDITION_LT, 1, callback, &called));
  std::future<void> future = called.get_future();
  if (is_right) future.wait();
  set_bytes(upload.host.at(), 0, 100);
  future.wait();
}

/// A one-word copy behind the data on the same engine says that the data has come.
void by_flag() {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const Buffer flag(cpu(), 4);
  const Buffer one(gpu(), 4);
  one.write({1, 0, 0, 0});
  const Signal done(2);
  start_copy(host, device, done);
  start_copy(flag, one, done);
  while (is_right && *static_cast<volatile std::uint8_t*>(flag.at()) == 0) {
  }
  copy_bytes(Data(100).data(), host.at(), 100);
  done.wait();
}

/// A kernel writes a buffer, and a copy reads it. A barrier packet behind the kernel has the
/// signal.
void behind_barrier() {
  Queue queue;
  const Buffer device(gpu(), 4 * kib);
  const Buffer host(cpu(), 4 * kib);
  struct {
    void* out;
    std::array<std::uint32_t, 5> sizes{1, 1, 1, 1, 1};
  } const arguments{device.at()};
  const Signal written;
  const Signal copied;
  const Signal drained;
  const std::uint16_t barrier_bit = is_right ? 1U << HSA_PACKET_HEADER_BARRIER : 0;
  queue.submit(queue.dispatch("coordinates", arguments));
  dawdle();
  queue.submit(hsa_barrier_and_packet_t{
      .header = static_cast<std::uint16_t>(HSA_PACKET_TYPE_BARRIER_AND | barrier_bit),
      .completion_signal = written});
  start_copy(host, device, copied, {written});
  copied.wait();
  queue.submit(hsa_barrier_and_packet_t{
      .header = HSA_PACKET_TYPE_BARRIER_AND | 1U << HSA_PACKET_HEADER_BARRIER,
      .completion_signal = drained});
  drained.wait();
}

void gated() {
  const Buffer host(cpu(), kib);
  const Buffer device(gpu(), kib);
  const Signal gate;
  const Signal uploaded;
  const Signal downloaded;
  start_copy(device, host, uploaded, {gate});
  start_copy(host, device, downloaded, {uploaded});
  set_bytes(host.at(), 1, kib);
  if (is_right) gate.set(0);
  downloaded.wait();
}

void empty_copy() {
  const Buffer host(cpu(), kib);
  const Buffer device(gpu(), kib);
  const Signal done;
  start_raw(device.at(), gpu(), host.at(), cpu(), is_right ? kib : 0, done);
  done.wait();
}

void tiny_copies() {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const std::size_t size = is_right ? mib : kib;
  const Signal done(static_cast<hsa_signal_value_t>(mib / size));
  for (std::size_t at = 0; at < mib; at += size) {
    start_raw(device.at(at), gpu(), host.at(at), cpu(), size, done);
  }
  done.wait();
}

void repeated_pinning() {
  const Buffer device(gpu(), 8 * mib);
  Data data(8 * mib);
  void* alias = nullptr;
  for (int round = 0; round < 10; ++round) {
    if (round == 0 || !is_right)
      check(hsa_amd_memory_lock(data.data(), 8 * mib, nullptr, 0, &alias));
    const Signal done;
    start_raw(device.at(), gpu(), alias, cpu(), 8 * mib, done);
    done.wait();
    if (round == 9 || !is_right) check(hsa_amd_memory_unlock(data.data()));
  }
}

void bar_reads() {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const Signal done(is_right ? 1 : 0);
  if (is_right) start_copy(host, device, done);
  if (!is_right) copy_bytes(host.at(), device.at(), mib);
  done.wait();
}

/// Naming the GPU as both agents sends small copies of either direction to one engine.
void one_engine() {
  constexpr std::size_t size = 512 * kib;
  const std::array<Buffer, 4> buffers{Buffer{gpu(), size}, Buffer{cpu(), size}, Buffer{cpu(), size},
                                      Buffer{gpu(), size}};
  for (int round = 0; round < 50; ++round) {
    const Signal done(2);
    start_raw(buffers[0].at(), gpu(), buffers[1].at(), is_right ? cpu() : gpu(), size, done);
    start_raw(buffers[2].at(), is_right ? cpu() : gpu(), buffers[3].at(), gpu(), size, done);
    done.wait();
  }
}

const std::map<std::string_view, void (*)()> mistakes{
    {"no-dependency", [] { download_of_upload(false); }},
    {"no-dependency-late", [] { download_of_upload(true); }},
    {"source-overwritten", [] { source_overwritten(false); }},
    {"source-overwritten-late", [] { source_overwritten(true); }},
    {"destination-copied",
     [] { use_download([](std::uint8_t* bytes) { copy_bytes(Data(9).data(), bytes, 9); }); }},
    {"destination-saved",
     [] { use_download([](std::uint8_t* bytes) { std::fwrite(bytes, 1, 64 * kib, stdout); }); }},
    {"destination-loaded",
     [] { use_download([](std::uint8_t* bytes) { std::printf("%d\n", *bytes); }); }},
    {"exit-after-reading", exit_after_reading},
    {"store-beside-copy", store_beside_copy},
    {"freed", [] { freed(false); }},
    {"freed-late", [] { freed(true); }},
    {"unlocked", unlocked},
    {"overrun", overrun},
    {"swapped-agents", swapped_agents},
    {"ungranted", ungranted},
    {"columns", columns},
    {"rival-locks", rival_locks},
    {"rival-uploads", rival_uploads},
    {"by-condition", [] { handed_over([](auto wait, auto use) { by_condition(wait, use); }); }},
    {"by-join", [] { handed_over([](auto wait, auto use) { by_join(wait, use); }); }},
    {"by-atomic", [] { handed_over([](auto wait, auto use) { by_atomic(wait, use); }); }},
    {"by-callback", by_callback},
    {"by-flag", by_flag},
    {"behind-barrier", behind_barrier},
    {"gated", gated},
    {"empty-copy", empty_copy},
    {"tiny-copies", tiny_copies},
    {"repeated-pinning", repeated_pinning},
    {"bar-reads", bar_reads},
    {"one-engine", one_engine},
};

}  // namespace
}  // namespace copysim::testing

int main(int /*argc*/, char** argv) {
  copysim::testing::is_right = std::string_view{argv[2]} == "right";
  copysim::testing::mistakes.at(argv[1])();
}
