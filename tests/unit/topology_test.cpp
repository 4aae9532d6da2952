#include <gmock/gmock.h>

#include "model/fabric/channels.h"
#include "model/machine/machine_file.h"
#include "tests/support/command.h"

namespace copysim::machine {
namespace {

using testing::Words;

struct Built {
  explicit Built(const std::string& name, const Words& changes = {})
      : machine(load_machine(name, changes)), topology(machine) {}

  [[nodiscard]] NodeId gpu(std::size_t index) const { return topology.gpus().at(index); }

  [[nodiscard]] Words route(NodeId from, NodeId to) const {
    Words names;
    for (const std::size_t wire : topology.route(from, to).wires) {
      names.push_back(topology.wires()[wire].name);
    }
    return names;
  }

  /// What each of these GPUs gets when they all write to the first CPU's memory.
  [[nodiscard]] double shared_rate(const std::vector<std::size_t>& gpus) const {
    const model::Channels channels(machine, topology);
    std::vector<model::Claim> claims;
    std::vector<model::Claim*> rivals;
    claims.reserve(gpus.size());
    for (const std::size_t index : gpus) {
      const model::Load load{gpu(index), {{first_cpu, model::Access::write, 1_MiB}}};
      rivals.push_back(&claims.emplace_back(channels.request(load).claim));
    }
    model::share_fairly(channels.capacities(), rivals);
    return claims.front().rate;
  }

  Machine machine;
  Topology topology;
};

TEST(Topology, Mi250xTakesThreeWideHopsBeforeTwoNarrowOnes) {
  const Built node("mi250x");
  EXPECT_EQ(node.route(node.gpu(1), node.gpu(7)),
            (Words{"xgmi gpu1->gpu0", "xgmi gpu0->gpu6", "xgmi gpu6->gpu7"}));
  EXPECT_EQ(node.route(first_cpu, node.gpu(3)), Words{"xgmi cpu0->gpu3"});
  EXPECT_FALSE(node.topology.same_hive(first_cpu, node.gpu(0)));
  EXPECT_FALSE(node.topology.same_hive(node.gpu(0), first_cpu));
}

TEST(Topology, TheOtherSocketIsAFurtherHop) {
  const Built server("mi100", {"gpu.count=8"});
  EXPECT_EQ(server.route(NodeId{1}, server.gpu(0)),
            (Words{"socket cpu1->cpu0", "pcie cpu0->gpu0"}));
  EXPECT_EQ(server.route(server.gpu(0), server.gpu(4)),
            (Words{"pcie gpu0->cpu0", "socket cpu0->cpu1", "pcie cpu1->gpu4"}));
  EXPECT_EQ(server.topology.route(server.gpu(0), server.gpu(4)).payload,
            server.machine.socket_link.peer_payload);
}

TEST(Topology, GpusBehindASwitchShareItsUplink) {
  const Built box("mi50", {"gpu.count=4", "pcie_switch.gpus=2"});
  EXPECT_EQ(box.route(box.gpu(2), box.gpu(3)), (Words{"pcie gpu2->switch1", "pcie switch1->gpu3"}));
  EXPECT_DOUBLE_EQ(box.shared_rate({0, 1}), box.shared_rate({0}) / 2);
  EXPECT_DOUBLE_EQ(box.shared_rate({0, 2}), box.shared_rate({0}));
}

TEST(Topology, APresetWithFewerGpusKeepsTheirLinks) {
  EXPECT_EQ(Built("mi300x", {"gpu.count=3"}).machine.xgmi.links.size(), 3);
}

TEST(MachineFile, OneFromTheFirstReleaseMeansWhatItDid) {
  const Built old(COPYSIM_UNIT_DATA "/first_release.toml");
  EXPECT_EQ(old.topology.nodes().size(), 4);
  EXPECT_EQ(old.route(old.gpu(0), old.gpu(1)), Words{"xgmi gpu0->gpu1"});
  EXPECT_EQ(old.route(old.gpu(0), old.gpu(2)), (Words{"pcie gpu0->cpu0", "pcie cpu0->gpu2"}));
  EXPECT_GE(old.topology.route(old.gpu(0), old.gpu(2)).payload, 4_KiB);
  EXPECT_NEAR(old.shared_rate({0}), 31.508 * 0.993 * 256 / 280, 0.01);

  // One cache, which a GPU's access empties at no cost, and waits that cost only the wake-up.
  const Host& host = old.machine.host;
  EXPECT_EQ(host.cache, 1_MiB);
  EXPECT_EQ(host.first_cache.size + host.shared_cache.size + host.streaming_from, 0_B);
  EXPECT_EQ(host.read_share, 0.5);
  EXPECT_EQ(host.device_penalty, 1);
  EXPECT_EQ(host.snoop_ns_per_kib, 0);
  EXPECT_EQ(host.wait, Time{0});
}

}  // namespace
}  // namespace copysim::machine
