#include "bench/engine_modes.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "bench/copier.h"

namespace copysim::bench {
namespace {

class OurCopier : public Copier {
 public:
  OurCopier(hsa_agent_t gpu, hsa_agent_t cpu, const EngineSettings& settings)
      : m_engine(gpu, cpu, settings) {}

  void upload(void* device, std::span<const std::byte> host, CopyMode mode) override {
    m_engine.upload(device, host, {mode});
  }

  void download(std::span<std::byte> host, const void* device, CopyMode mode) override {
    m_engine.download(host, device, {mode});
  }

  void copy_peer(void* destination, hsa_agent_t destination_gpu, const void* source,
                 hsa_agent_t source_gpu, std::size_t size) override {
    m_engine.copy_peer(destination, destination_gpu, source, source_gpu, size);
  }

 private:
  transfer::CopyEngine m_engine;
};

std::unique_ptr<Copier> make_copier(const Topology& topology, const Device& gpu,
                                    const EngineCase& each) {
  const hsa_agent_t cpu = topology.nearest_cpu(gpu).agent;
  if (each.kind == EngineKind::copysim) {
    return std::make_unique<OurCopier>(gpu.agent, cpu, each.settings);
  }
  // Never closed: HCC tears itself down at exit.
  void* module = dlopen(hcc_module_path().c_str(), RTLD_NOW);
  void* entry = module != nullptr ? dlsym(module, "copysim_new_hcc_copier") : nullptr;
  if (entry == nullptr) throw std::runtime_error(fmt::format("cannot load HCC: {}", dlerror()));
  return std::unique_ptr<Copier>{reinterpret_cast<decltype(&copysim_new_hcc_copier)>(entry)(
      gpu.agent, cpu, topology.has_large_bar(gpu), each.settings)};
}

std::vector<CopyMode> modes_to_time(const Options& options, bool large_bar) {
  std::vector modes{CopyMode::direct, CopyMode::staging, CopyMode::pin_in_place,
                    CopyMode::choose_best};
  if (!options.modes.empty()) modes = options.modes;
  if (!large_bar && std::erase(modes, CopyMode::direct) != 0 && !options.modes.empty()) {
    throw std::invalid_argument("direct mode needs a large BAR, and this GPU's is small");
  }
  return modes;
}

std::vector<Direction> directions_to_time(const Options& options, bool has_peer) {
  std::vector directions{Direction::h2d, Direction::d2h, Direction::p2p};
  if (!options.directions.empty()) directions = options.directions;
  if (!has_peer && std::erase(directions, Direction::p2p) != 0 && !options.directions.empty()) {
    throw std::invalid_argument("peer copies need two GPUs, and this machine has one");
  }
  return directions;
}

bool exists(const EngineCase& each) {
  if (each.direction == Direction::p2p) return each.mode == CopyMode::staging;
  return each.kind != EngineKind::hcc || each.direction != Direction::d2h ||
         each.mode != CopyMode::direct;
}

void add_for_each_buffering(EngineCase each, const Options& options,
                            std::vector<EngineCase>& cases) {
  if (!each.may_stage()) {
    cases.push_back(each);
    return;
  }
  for (const std::size_t buffer_size : options.buffer_sizes) {
    for (const std::size_t buffers : options.buffers) {
      each.settings.buffer_size = buffer_size;
      each.settings.buffers = buffers;
      cases.push_back(each);
    }
  }
}

void copy(Copier& copier, const EngineCase& each, const Flow& flow, std::size_t size) {
  switch (each.direction) {
    case Direction::h2d: return copier.upload(flow.to.data(), {flow.from.data(), size}, each.mode);
    case Direction::d2h:
      return copier.download({flow.to.data(), size}, flow.from.data(), each.mode);
    case Direction::p2p:
      return copier.copy_peer(flow.to.data(), flow.to.owner->agent, flow.from.data(),
                              flow.from.owner->agent, size);
  }
}

}  // namespace

std::vector<EngineCase> engine_cases(const Topology& topology, const Options& options) {
  const Device& gpu = topology.gpu(options.gpu);
  std::vector<EngineCase> cases;
  for (const Direction direction : directions_to_time(options, topology.next_gpu(gpu) != nullptr)) {
    for (const EngineKind kind : options.engines) {
      for (const CopyMode mode : modes_to_time(options, topology.has_large_bar(gpu))) {
        const EngineCase each{kind, mode, direction, options.thresholds};
        if (exists(each)) add_for_each_buffering(each, options, cases);
      }
    }
  }
  if (cases.empty()) {
    throw std::invalid_argument(
        "nothing to time: peer copies are always staged, and HCC has no direct download");
  }
  return cases;
}

Measurements measure_engines(Rig& rig, std::span<const EngineCase> cases) {
  const std::vector<std::size_t> sizes = rig.options.sizes_or(1_KiB, 64_MiB, 4);
  const Device& gpu = rig.topology.gpu(rig.options.gpu);
  const Device& cpu = rig.topology.nearest_cpu(gpu);
  const Device* peer = rig.topology.next_gpu(gpu);
  const Buffer host = Rig::allocate_pageable(cpu, sizes.back());
  const Buffer device = rig.allocate(gpu, sizes.back(), cpu);
  const Buffer on_peer = peer != nullptr ? rig.allocate(*peer, sizes.back(), *peer) : Buffer{};
  const std::array<Flow, 3> by_direction{{{host, device}, {device, host}, {device, on_peer}}};

  Measurements rows;
  for (const EngineCase& each : cases) {
    const std::unique_ptr<Copier> copier = make_copier(rig.topology, gpu, each);
    const Flow& flow = by_direction.at(static_cast<std::size_t>(each.direction));
    for (const std::size_t size : sizes) {
      const Measurement row{.operation = name_of(each.mode) + '_' + name_of(each.direction),
                            .source = flow.from.owner->index,
                            .destination = flow.to.owner->index,
                            .bytes = size,
                            .engine = each,
                            .chunk_bytes = each.may_stage() ? each.settings.buffer_size : 0,
                            .buffers = each.may_stage() ? each.settings.buffers : 0};
      rows.push_back(rig.measure(
          row, {flow}, [&] { return host_time([&] { copy(*copier, each, flow, size); }); }));
    }
  }
  return rows;
}

}  // namespace copysim::bench
