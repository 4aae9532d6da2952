#include "cli/accuracy/data_files.h"

#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>

#include "common/input_error.h"
#include "tests/support/command.h"

namespace copysim::accuracy {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

Dataset read_text(const std::string& text, const ReadOptions& options = {}) {
  const testing::ScratchFolder folder;
  return read_data(folder.write("data.txt", text), options);
}

std::string refusal_of(const std::string& text) {
  try {
    read_text(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

double us_of(const Measurement& row) { return row.time.count() / 1000; }

const std::string sweep_log = R"(me@box:~$ rocm-bandwidth-test -b 0,1
....
================    Bidirectional Benchmark Result    ================
================ Src Device Id: 0 Src Device Type: Cpu ================
================ Dst Device Id: 1 Dst Device Type: Gpu ================

Data Size      Avg Time(us)   Avg BW(GB/s)   Min Time(us)   Peak BW(GB/s)
1 KB           5.100          0.402          5.000          0.410
64 MB          2700.000       49.710         2600.000       51.622
)";

const std::string matrix_log = R"(Here is what I get, is it normal?
          Device: 0,  Some CPU
          Device: 1,  Some CPU
          Device: 2,  Vega 20,  GPU-0123456789abcdef,  43:0.0

          Inter-Device Numa Distance

          D/D       0         1         2
          0         0         32        20
          1         32        0         52
          2         20        52        0

          Unidirectional copy peak bandwidth GB/s

          D/D       0           1           2
          0         N/A         N/A         25.000
          1         N/A         N/A         20.000
          2         25.000      20.000      800.000
)";

TEST(BandwidthLog, IsReadAmidPromptsAndWithCrlf) {
  const Dataset data = read_text(boost::replace_all_copy(sweep_log + "me@box:~$ ", "\n", "\r\n"));
  ASSERT_EQ(data.measurements.size(), 2);
  EXPECT_EQ(data.measurements[1].path, "bidir_host");
  EXPECT_EQ(data.measurements[1].bytes(), 64_MiB);
  EXPECT_DOUBLE_EQ(us_of(data.measurements[1]), 2600);
}

TEST(BandwidthLog, AMatrixGivesSocketsAndCountsALocalCopyTwice) {
  const Dataset data = read_text(matrix_log);
  EXPECT_THAT(data.shape, ::testing::ElementsAre("host.sockets=2", "gpu.count=1"));
  ASSERT_EQ(data.measurements.size(), 5);
  EXPECT_EQ(data.measurements[1].route, "remotenuma");
  EXPECT_NEAR(us_of(data.measurements[1]), 67108.864 / 20, 1e-6);
  EXPECT_NEAR(us_of(data.measurements[4]), 67108.864 / 400, 1e-6);
}

TEST(BandwidthLog, NoCutGivesAWrongFigure) {
  for (const std::string& log : {sweep_log, matrix_log}) {
    const Dataset whole = read_text(log);
    for (std::size_t length = log.rfind('\n', log.size() - 2); length < log.size(); ++length) {
      const Dataset cut = read_text(log.substr(0, length));
      for (std::size_t index = 0; index < cut.measurements.size(); ++index) {
        EXPECT_EQ(cut.measurements[index].time, whole.measurements.at(index).time) << length;
      }
    }
  }
  EXPECT_THAT(read_text(sweep_log.substr(0, sweep_log.size() - 20)).notes,
              Contains(HasSubstr("data.txt:9: left out a row that is cut off")));
}

TEST(BandwidthLog, WhatCannotBeReadIsRefusedWithItsLine) {
  EXPECT_THAT(refusal_of(boost::replace_all_copy(sweep_log, "5.000", "5.0O0")),
              HasSubstr("data.txt:8: '5.0o0' is not a number"));
  EXPECT_THAT(refusal_of(sweep_log.substr(sweep_log.find("Data Size"))),
              HasSubstr("data.txt:1: this table needs the Src and Dst banners"));
  EXPECT_THAT(refusal_of(matrix_log.substr(matrix_log.find("Uni"))), HasSubstr("'Device: 0"));
  EXPECT_THAT(refusal_of("hello\n"), HasSubstr("has no measurements"));
}

TEST(BandwidthLog, MatricesGiveBarsPeersSocketsAndXgmi) {
  const auto shape_of = [](const std::string& access, const std::string& distances) {
    return read_text(
               "Device: 0, A CPU\nDevice: 1, A CPU\nDevice: 2, Radeon\nDevice: 3, Radeon\n"
               "Inter-Device Access\nD/D 0 1 2 3\n" +
               access + "Inter-Device Numa Distance\nD/D 0 1 2 3\n" + distances +
               "Unidirectional copy peak bandwidth GB/s\nD/D 2 3\n0 25.000 25.000\n")
        .shape;
  };
  EXPECT_THAT(
      shape_of("0 1 1 0 0\n2 1 1 1 0\n3 1 1 0 1\n", "0 0 32 20 52\n1 32 0 52 20\n2 20 52 0 N/A\n"),
      ::testing::ElementsAre("host.sockets=2", "gpu.large_bar=false", "gpu.peer_access=false"));
  EXPECT_THAT(
      shape_of("0 1 1 1 1\n2 1 1 1 1\n",
               "0 0 32 20 20\n1 32 0 52 52\n2 20 52 0 15\n3 20 52 15 0\n"),
      ::testing::ElementsAre("host.sockets=2", "host.gpus_per_socket=2", "xgmi.links=[[0,1,1]]"));
}

TEST(BandwidthLog, NamesItsPresetOrSaysThatItHasNone) {
  EXPECT_THAT(read_text(matrix_log).notes, Contains(HasSubstr("data is of 'vega 20'")));
  const Dataset named =
      read_text(boost::replace_all_copy(matrix_log, "Vega 20", "AMD Instinct MI210"));
  EXPECT_EQ(named.measurements.at(0).setup.machine, "mi210");
  EXPECT_THAT(named.notes, ::testing::Not(Contains(HasSubstr("data is of"))));
}

TEST(BandwidthLog, TimesByTheCpuAreNotTheEngines) {
  const Dataset data = read_text(boost::replace_all_copy(sweep_log, "-b 0,1", "-b 0,1 -c"));
  EXPECT_EQ(data.measurements.at(0).experiments.front().operation, Operation::dma_both_ways);
}

TEST(BandwidthLog, NoBreakSpacesAreSpaces) {
  EXPECT_EQ(read_text(boost::replace_all_copy(matrix_log, " ", "\u00A0")).measurements.size(), 5);
}

TEST(TransferBench, GivesKernelCopiesAndNamesTheSlowPair) {
  const std::string table = R"(Unidirectional copy peak bandwidth GB/s (GPU-Executor: GFX)
 SRC+EXE\DST  CPU 00  GPU 00  GPU 01
 CPU 00 ->     90.00   40.00   40.00
 GPU 00 ->     25.00  400.00   20.00
 GPU 01 ->     25.00   10.00  400.00
)";
  const Dataset data = read_text("Bytes Per Direction 100000000\n" + table);
  ASSERT_EQ(data.measurements.size(), 6);
  EXPECT_FALSE(data.measurements[1].experiments.front().sdma);
  EXPECT_DOUBLE_EQ(us_of(data.measurements[1]), 250) << "a local copy counts once";
  EXPECT_EQ(data.measurements[2].fault, "");
  EXPECT_THAT(data.measurements[4].fault, HasSubstr("device 2 to device 1 gives 10.0 GB/s"));
  EXPECT_THAT(refusal_of(table), HasSubstr("Bytes Per Direction"));
}

TEST(Table, FromRocprofIsRefusedForItsLackOfSizes) {
  EXPECT_THAT(refusal_of("\"Kind\",\"Start_Timestamp\",\"End_Timestamp\"\n\"MEMORY_COPY\",1,2\n"),
              HasSubstr("does not say how many bytes"));
}

TEST(Table, IsReadAsASpreadsheetSavesIt) {
  const Dataset data =
      read_text("\xEF\xBB\xBFMy times;;\r\n\r\nOperation; Bytes;\"us\"\r\nPIN;4096;41.5\r\n;;\r\n");
  ASSERT_EQ(data.measurements.size(), 1);
  EXPECT_EQ(data.measurements[0].setup.machine, "pcie5-reference");
  EXPECT_DOUBLE_EQ(us_of(data.measurements[0]), 41.5);
}

TEST(Table, BadRowsAreRefusedWithTheirLine) {
  const std::string header = "operation,bytes,us\n";
  EXPECT_THAT(refusal_of(header + "pin,4096"), HasSubstr(":2: this row has 2 fields"));
  EXPECT_THAT(refusal_of(header + "pin,4096,-1"), HasSubstr(":2: us must be a number"));
  EXPECT_THAT(refusal_of(header + "pin,0,1"), HasSubstr(":2: bytes must be from 1"));
  EXPECT_THAT(refusal_of(header + "staged_h2d,4096,1"), HasSubstr(":2: a staged copy needs"));
}

TEST(Table, APublishedRowNamesItsMachineRouteAndMethod) {
  const Dataset data = read_text(
      "dataset,gpu,gfx,host_link,tool,path,memory,engine,timer,bytes,metric,value\n"
      "a,MI50,gfx906,pcie3x8,rocm-bandwidth-test,bidir_host,pinned,sdma,gpu,1000,GBps,2\n"
      "b-xgmi2,MI250X,gfx90a,xgmi,comm_scope,p2p,device,blit,gpu,1000,us,2\n");
  const Measurement& narrow = data.measurements.at(0);
  EXPECT_THAT(narrow.setup.overrides,
              ::testing::ElementsAre("host_link.generation=3", "host_link.lanes=8"));
  EXPECT_DOUBLE_EQ(us_of(narrow), 1);
  const Experiment& peers = data.measurements.at(1).experiments.front();
  EXPECT_EQ(peers.operation, Operation::hip_copy);
  EXPECT_FALSE(peers.sdma);
  EXPECT_EQ(index_of(peers.destination), 7) << "two links join dies 0 and 6";
}

}  // namespace
}  // namespace copysim::accuracy
