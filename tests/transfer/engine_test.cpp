// Runs on a simulated machine with two GPUs.
#include <copysim/copy_engine.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <chrono>
#include <random>
#include <thread>

#include "engine/dma.h"
#include "engine/pinning.h"
#include "faults.h"

namespace copysim::transfer {
namespace {

using testing::faults;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using enum CopyMode;
using Data = std::vector<std::byte>;

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;
constexpr std::size_t capacity = 5 * mib;

Data random_data(std::size_t size) {
  static std::mt19937_64 generator;
  std::vector<std::uint64_t> words(size / 8 + 1);
  std::ranges::generate(words, std::ref(generator));
  const auto bytes = std::as_bytes(std::span{words}).first(size);
  return {bytes.begin(), bytes.end()};
}

/// One GPU's memory, written and read without the engine.
class GpuMemory {
 public:
  GpuMemory(hsa_agent_t gpu, hsa_agent_t cpu)
      : agent(gpu),
        m_cpu(cpu),
        m_memory(allocate(main_pool(gpu), capacity, {})),
        m_window(allocate(main_pool(cpu), capacity, {&gpu, 1})) {}

  [[nodiscard]] std::byte* at(std::size_t offset = 0) const { return m_memory.get() + offset; }

  void write(const Data& data) const {
    std::ranges::copy(data, m_window.get());
    Dma{}.run({at(), agent, m_window.get(), m_cpu, data.size()});
  }

  [[nodiscard]] Data read(std::size_t size) const {
    Dma{}.run({m_window.get(), m_cpu, at(), agent, size});
    return {m_window.get(), m_window.get() + size};
  }

  const hsa_agent_t agent;

 private:
  hsa_agent_t m_cpu;
  PoolMemory m_memory;
  PoolMemory m_window;
};

struct Session {
  Session() { check(hsa_init(), "start HSA"); }
  ~Session() { hsa_shut_down(); }
};

struct Engine : ::testing::Test {
  void SetUp() override {
    faults().refused_submission = faults().most_pins = 0;
    faults().refuses_pins = false;
  }
  void TearDown() override { EXPECT_EQ(faults().pins, 0); }

  [[nodiscard]] CopyEngine make(const EngineSettings& settings = {}) const {
    return {first.agent, cpu, settings};
  }

  /// Each of these checks the data, and returns the mode that the engine took.
  static CopyMode upload(CopyEngine& engine, const GpuMemory& to, const Data& data,
                         CopyMode mode = choose_best) {
    const CopyMode taken = engine.upload(to.at(), data, {mode});
    EXPECT_TRUE(to.read(data.size()) == data);
    return taken;
  }

  static CopyMode download(CopyEngine& engine, const GpuMemory& from, std::size_t size) {
    const Data data = random_data(size);
    from.write(data);
    Data host(size);
    const CopyMode taken = engine.download(host, from.at());
    EXPECT_TRUE(host == data);
    return taken;
  }

  Session session;
  hsa_agent_t cpu = all_agents().front();
  GpuMemory first{all_gpus().at(0), cpu};
  GpuMemory second{all_gpus().at(1), cpu};
};

using LargeBar = Engine;
using SmallBar = Engine;

std::size_t any_below(std::size_t end) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, end));
}

TEST_F(Engine, CopiesExactlyTheBytesAskedFor) {
  EXPECT_TRUE(rc::check([&] {
    const std::size_t buffer_size = 1 + any_below(std::size_t{2} << any_below(17));
    // Half of the sizes are within a byte of a whole number of buffers.
    const std::size_t size = any_below(2) == 0
                                 ? (1 + any_below(12)) * buffer_size - 1 + any_below(3)
                                 : any_below(12 * buffer_size);
    CopyEngine engine = make({1 + any_below(4), buffer_size, any_below(size + 2),
                              any_below(2 * size + 1), any_below(2 * size + 1)});
    const auto mode = static_cast<CopyMode>(any_below(engine.has_large_bar() ? 4 : 3));
    const std::size_t from = any_below(4100);
    const std::size_t to = any_below(4100);
    const std::size_t extent = size + 4200;

    const Data source = random_data(extent);
    const Data before = random_data(extent);
    Data expected = before;
    std::copy_n(source.begin() + from, size, expected.begin() + to);

    first.write(before);
    engine.upload(first.at(to), std::span{source}.subspan(from, size), {mode});
    RC_ASSERT_FALSE(first.read(extent) != expected);

    first.write(source);
    Data host = before;
    engine.download(std::span{host}.subspan(to, size), first.at(from), {mode});
    RC_ASSERT_FALSE(host != expected);

    second.write(before);
    engine.copy_peer(second.at(to), second.agent, first.at(from), first.agent, size);
    RC_ASSERT_FALSE(second.read(extent) != expected);
    RC_ASSERT(faults().pins.load() == 0);
  }));
}

TEST_F(Engine, SplitsPeerCopiesThatWouldFitOneBuffer) {
  CopyEngine engine = make();
  for (const std::size_t size : {mib - 1, mib, mib + 1, 4 * mib - 1, 4 * mib + 1}) {
    const Data data = random_data(size);
    first.write(data);
    const long before = faults().submissions;
    engine.copy_peer(second.at(), second.agent, first.at(), first.agent, size);
    EXPECT_EQ(faults().submissions - before > 2, size >= mib) << size;
    EXPECT_TRUE(second.read(size) == data) << size;
  }
}

TEST_F(LargeBar, EveryGpuHasTheSameThresholds) {
  for (const GpuMemory* memory : {&first, &second}) {
    CopyEngine engine(memory->agent, cpu);
    EXPECT_EQ(upload(engine, *memory, random_data(64 * kib - 1)), direct);
    EXPECT_EQ(upload(engine, *memory, random_data(64 * kib)), staging);
    EXPECT_EQ(upload(engine, *memory, random_data(4 * mib)), staging);
    EXPECT_EQ(upload(engine, *memory, random_data(4 * mib + 1)), pin_in_place);
    EXPECT_EQ(download(engine, *memory, 1), staging);
    EXPECT_EQ(download(engine, *memory, mib), staging);
    EXPECT_EQ(download(engine, *memory, mib + 1), pin_in_place);
  }
}

TEST_F(Engine, ThresholdsAreNotCutTo32Bits) {
  CopyEngine engine = make({.direct_below = 0, .pin_uploads_above = 4096 * mib});
  EXPECT_EQ(upload(engine, first, random_data(kib)), staging);
}

TEST_F(SmallBar, DirectModeIsRefusedWithoutWaitingAndNeverChosen) {
  CopyEngine engine = make();
  const Signal never;
  hsa_signal_store_relaxed(never.handle(), 1);
  Data data = random_data(16);
  const auto refusal = ThrowsMessage<std::invalid_argument>(HasSubstr("needs a large BAR"));
  EXPECT_THAT([&] { engine.upload(first.at(), data, {direct, never.handle()}); }, refusal);
  EXPECT_THAT([&] { engine.download(data, first.at(), {direct}); }, refusal);
  EXPECT_EQ(upload(engine, first, data), staging);
}

TEST_F(Engine, RefusesBadArguments) {
  const auto says = [](const char* text) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(text));
  };
  EXPECT_THAT([&] { return make({.buffers = 0}); }, says("buffers must be from 1 to 4, not 0"));
  EXPECT_THAT([&] { return make({.buffers = 5}); }, says("not 5"));
  EXPECT_THAT([&] { return make({.buffer_size = 0}); }, says("buffer size"));
  EXPECT_THAT([&] { return CopyEngine(cpu, first.agent); }, says("not a GPU"));
  EXPECT_THAT([&] { make().upload(nullptr, Data(1)); }, says("destination is null"));
  EXPECT_THAT([&] { make().upload(first.at(), Data(1), {CopyMode{4}}); }, says("unknown"));
}

TEST_F(Engine, NoBytesTakeNoWaitAndNoSubmission) {
  CopyEngine engine = make();
  const Signal never;
  hsa_signal_store_relaxed(never.handle(), 1);
  const long before = faults().submissions;
  for (const CopyMode mode : {choose_best, pin_in_place, staging, direct}) {
    engine.upload(nullptr, {}, {mode, never.handle()});
    engine.download({}, nullptr, {mode, never.handle()});
  }
  engine.copy_peer(nullptr, second.agent, nullptr, first.agent, 0, never.handle());
  EXPECT_EQ(faults().submissions, before);
  EXPECT_EQ(faults().most_pins, 0);
}

TEST_F(Engine, SurvivesTheFailureOfAnySubmission) {
  CopyEngine engine = make({.buffers = 2, .buffer_size = 4 * kib});
  constexpr long chunks = 6;
  Data host(chunks * 4 * kib);
  const auto peer = [&] {
    engine.copy_peer(second.at(), second.agent, first.at(), first.agent, host.size());
  };
  const std::vector<std::pair<long, std::function<void()>>> submissions_of_copies{
      {1, [&] { engine.upload(first.at(), host, {pin_in_place}); }},
      {1, [&] { engine.download(host, first.at(), {pin_in_place}); }},
      {chunks, [&] { engine.upload(first.at(), host, {staging}); }},
      {chunks, [&] { engine.download(host, first.at(), {staging}); }},
      {2 * chunks, peer}};
  for (const auto& [submissions, copy] : submissions_of_copies) {
    for (long failing = 1; failing <= submissions; ++failing) {
      faults().refused_submission = faults().submissions + failing;
      EXPECT_THAT(copy, ThrowsMessage<HsaError>(HasSubstr("cannot submit a copy")));
      EXPECT_FALSE(is_pinned(host.data()));

      const Data data = random_data(host.size());
      upload(engine, first, data, staging);
      peer();
      EXPECT_TRUE(second.read(data.size()) == data);
    }
  }
}

TEST_F(Engine, StagesWhatCannotBePinned) {
  CopyEngine engine = make({.direct_below = 0, .pin_uploads_above = 0});
  faults().refuses_pins = true;
  EXPECT_EQ(upload(engine, first, random_data(kib)), staging);
  EXPECT_THAT([&] { engine.upload(first.at(), Data(kib), {pin_in_place}); },
              ThrowsMessage<HsaError>(HasSubstr("cannot pin host memory")));
}

TEST_F(Engine, SeesAPinAnywhereInTheRange) {
  CopyEngine engine = make({.direct_below = 0, .pin_uploads_above = 0});
  const Data data = random_data(mib);
  const std::span<const std::byte> all{data};
  for (const auto part : {all, all.first(1), all.last(1), all.subspan(300 * kib, 64 * kib)}) {
    const Pin programs(part, first.agent);
    EXPECT_EQ(upload(engine, first, data), staging);
    EXPECT_THAT([&] { engine.upload(first.at(), data, {pin_in_place}); },
                ThrowsMessage<std::invalid_argument>(HasSubstr("already pinned")));
    EXPECT_TRUE(is_pinned(part.data()));
  }
  EXPECT_EQ(upload(engine, first, data), pin_in_place);
}

TEST_F(Engine, LeavesASmallPinInsideTheRangeInPlace) {
  CopyEngine engine = make({.direct_below = 0, .pin_uploads_above = 0});
  const Data data = random_data(mib);
  const Pin programs(std::span{data}.subspan(70 * kib, kib), first.agent);
  upload(engine, first, data);
  EXPECT_TRUE(is_pinned(&data[70 * kib]));
  EXPECT_FALSE(is_pinned(data.data()));
}

TEST_F(Engine, TwoGpusTakeTurnsToPinOneRange) {
  const Data data = random_data(mib);
  const auto send_to = [&](const GpuMemory& memory) {
    CopyEngine engine(memory.agent, cpu);
    for (int round = 0; round < 4; ++round) upload(engine, memory, data, pin_in_place);
  };
  std::thread other(send_to, std::cref(second));
  send_to(first);
  other.join();
  EXPECT_EQ(faults().most_pins, 1);
}

TEST_F(Engine, ThreadsShareOneEngine) {
  CopyEngine engine = make({.buffer_size = 16 * kib});
  constexpr std::size_t size = 100 * kib;
  std::vector<std::jthread> threads;
  for (std::size_t offset = 0; offset < 4 * size; offset += size) {
    threads.emplace_back([&, offset, data = random_data(size)] {
      for (const CopyMode mode : {staging, pin_in_place}) {
        Data back(size);
        engine.upload(first.at(offset), data, {mode});
        engine.copy_peer(first.at(mib + offset), first.agent, first.at(offset), first.agent, size);
        engine.download(back, first.at(mib + offset), {mode});
        EXPECT_TRUE(back == data);
      }
    });
  }
}

TEST_F(LargeBar, ReadsNothingBeforeTheSignalAndBlocksNobody) {
  CopyEngine engine = make();
  const Signal ready;
  const hsa_signal_t gate = ready.handle();
  Data host(8 * kib);
  const auto expect_late_data = [&](const auto& copy, const auto& result) {
    const Data late = random_data(host.size());
    hsa_signal_store_relaxed(gate, 1);
    std::thread waiter(copy);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    host = late;
    engine.upload(first.at(), late, {staging});
    hsa_signal_store_screlease(gate, 0);
    waiter.join();
    EXPECT_TRUE(result() == late);
  };
  const auto further_on = [&] {
    const Data both = first.read(2 * host.size());
    return Data(both.begin() + host.size(), both.end());
  };
  for (const CopyMode mode : {direct, staging, pin_in_place}) {
    Data back(host.size());
    expect_late_data([&] { engine.upload(first.at(host.size()), host, {mode, gate}); }, further_on);
    expect_late_data(
        [&] {
          engine.download(back, first.at(), {mode, gate});
        },
        [&] { return back; });
  }
  expect_late_data(
      [&] { engine.copy_peer(second.at(), second.agent, first.at(), first.agent, 8 * kib, gate); },
      [&] { return second.read(8 * kib); });
}

}  // namespace
}  // namespace copysim::transfer
