#include <gmock/gmock.h>

#include "cli/accuracy/text_input.h"
#include "tests/support/command.h"

namespace copysim::accuracy {
namespace {

using testing::Copysim;
using ::testing::HasSubstr;
using testing::Words;

constexpr const char* published_remedy = "the published figures: set COPYSIM_SHARED_DIR";

std::vector<Record> rows_of(const std::filesystem::path& file) {
  return read_table(read_lines(file), {"bytes"}).value_or(std::vector<Record>{});
}

struct Validation : Copysim {
  explicit Validation(const Words& arguments) : Copysim(arguments) {
    EXPECT_EQ(status, 0) << err;
    rows = rows_of(folder / "copysim-out/validation.csv");
  }

  /// In percent, over the sound rows of one kind, and perhaps of one machine and from a size up.
  [[nodiscard]] double mean(const std::string& kind, const std::string& machine = "",
                            Bytes from = 0_B) const {
    double sum = 0;
    int count = 0;
    for (const Record& row : rows) {
      if (row.text("kind") != kind || row.text("excluded") == "true" ||
          row.whole("bytes") < from.count() ||
          (!machine.empty() && row.text("machine") != machine)) {
        continue;
      }
      sum += std::abs(std::stod(row.text("error_percent")));
      ++count;
    }
    EXPECT_GT(count, 0) << kind << ' ' << machine;
    return sum / count;
  }

  std::vector<Record> rows;
};

// Each limit is just above the figure in docs/accuracy.md. Lower it when that falls.

TEST(Accuracy, OfTheAmdPresetsIsNoWorse) {
  COPYSIM_NEEDS(COPYSIM_PUBLISHED, published_remedy);
  const Validation all({"validate", "--data", COPYSIM_PUBLISHED, "--largest", "8M"});
  for (const auto& [machine, limit] : std::map<std::string, double>{{"mi25", 3.2},
                                                                    {"mi50", 6.1},
                                                                    {"mi100", 1.6},
                                                                    {"mi210", 3.7},
                                                                    {"mi250x", 5.4},
                                                                    {"mi300x", 3.1}}) {
    EXPECT_LE(all.mean("copies", machine), limit) << machine;
  }
  EXPECT_LE(all.mean("copies", "", 16_MiB), 2.5);
  EXPECT_THAT(testing::read_file(all.folder / "copysim-out/validation.svg"), HasSubstr("<circle"));
}

TEST(Accuracy, OnAMachineLeftOutIsNoWorse) {
  COPYSIM_NEEDS(COPYSIM_PUBLISHED, published_remedy);
  const Validation unseen({"validate", COPYSIM_PUBLISHED, "--largest=8M", "--leave-out=machine"});
  EXPECT_LE(unseen.mean("copies", "", 16_MiB), 5.2);
}

TEST(Accuracy, OfStagingIsNoWorse) {
  const Validation all({"validate", COPYSIM_STAGING, "--largest", "8M"});
  EXPECT_LE(all.mean("staged"), 4.7);
  EXPECT_LE(all.mean("copies"), 4.4);
  EXPECT_LE(all.mean("host"), 9.4);
}

TEST(Validate, ALimitFailsAWorseMachine) {
  const testing::ScratchFolder folder;
  const std::string data = folder.write("one.csv", "operation,bytes,us\ndma_h2d,4194304,84.649\n");
  EXPECT_EQ(Copysim({"validate", data, "--limit", "5"}).status, 0);
  const Copysim narrow({"validate", data, "--limit", "5", "--set", "host_link.lanes=8"});
  EXPECT_EQ(narrow.status, 1);
  EXPECT_THAT(narrow.err, HasSubstr("above the limit of 5%"));
}

TEST(Validate, ALeftOutRowCannotSwayItsOwnPrediction) {
  const auto predicted = [](const std::string& us) {
    const testing::ScratchFolder folder;
    const std::string data = folder.write(
        "pins.csv", "operation,bytes,us\npin,4096,11\npin,4194304,1034\npin,409600," + us);
    return Validation({"validate", data, "--leave-out", "size"}).rows.at(2).number("simulated_us");
  };
  EXPECT_NEAR(predicted("110"), 110, 1) << "10 us, and 1 us a page";
  EXPECT_EQ(predicted("110"), predicted("500"));
}

TEST(Validate, AnExtendedCopyTakesWhatTheBenchMeasures) {
  const Copysim bench(
      {"bench", "sweep", "-m", "mi250x", "-s", "1", "-d", "0,4", "--sizes", "1G", "--timing-only"});
  ASSERT_EQ(bench.status, 0) << bench.err;
  const Validation again(
      {"validate", bench.folder / "copysim-out", "-m", "mi250x", "--largest=4M"});
  EXPECT_EQ(again.rows.size(), 4);
  EXPECT_LE(again.mean("copies"), 0.01);
}

TEST(Presets, KernelsOverWideXgmiOutrunADmaEngine) {
  const auto rate = [](const std::string& peer, const std::string& sdma) {
    const Copysim bench({"bench", "sweep", "-m", "mi250x", "-s", "1", "-d", peer, "--sizes", "32M",
                         "--operations", "copy"},
                        {"HSA_ENABLE_SDMA=" + sdma});
    return rows_of(bench.folder / "copysim-out/bench.csv").at(0).number("gb_per_s");
  };
  // As measured on Frontier and, for two links, in ROCm's MI200 tuning guide.
  EXPECT_NEAR(rate("2", "1"), 50.0, 2);
  EXPECT_NEAR(rate("2", "0"), 146.3, 7);
  EXPECT_NEAR(rate("7", "0"), 78.1, 4);
  EXPECT_NEAR(rate("3", "0"), 38.8, 2);
}

}  // namespace
}  // namespace copysim::accuracy
