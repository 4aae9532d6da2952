// copysim replaces only what it wrote, and writes through links and special files.

#include "tests/regression/runs.h"

namespace copysim::testing {
namespace {

namespace fs = std::filesystem;

const Words small_program = workload({"blocking", "1", "4096"});
const std::string pin_table = "operation,bytes,us\npin,4096,9\n";

Words run_into(const fs::path& folder, const Words& options = {}) {
  return joined(joined(joined({"run", "-o", folder}, options), {"--"}), small_program);
}

struct Writer {
  Words arguments;  ///< The output folder or file follows them.
  Words files;      ///< Within that folder.
};

TEST(Files, EverySubcommandReplacesItsOwnAndRefusesAnyOther) {
  const Produced run = record(small_program);
  const std::string data = run.folder.write("pins.csv", pin_table);
  for (const auto& [arguments, files] : std::vector<Writer>{
           {{"replay", run.path, "-o"}, run_files},
           {{"bench", "sweep", "--sizes=4K", "-o"}, joined(run_files, {"bench.csv", "bench.json"})},
           {{"sweep", "--trace", run.path, "--vary=host.call_ns=9", "-o"},
            {"sweep.csv", "sweep.json", "sweep-in-progress"}},
           {{"validate", data, "-o"}, {"validation.csv", "validation.svg"}},
           {{"report", run.path, "-o"}, {"report.html"}},
           {{"report", run.path, "--rocprofv3"},
            {"1_memory_copy_trace.csv", "1_memory_copy_stats.csv"}}}) {
    const ScratchFolder own;
    for (int time = 0; time < 2; ++time) {
      const Copysim command(joined(arguments, {own.path()}));
      EXPECT_EQ(command.status, 0) << command.err;
    }
    for (const std::string& name : files) {
      const ScratchFolder other;
      const std::string mine = other.write(name, "mine");
      expect_refusal(joined(arguments, {other.path()}), name + " exists, and is not");
      EXPECT_EQ(read_file(mine), "mine");
    }
  }
}

TEST(Files, ARunIsRefusedBeforeItsProgramStarts) {
  for (const std::string& name : run_files) {
    const ScratchFolder folder;
    const std::string mine = folder.write(name, "{\"mine\": 1}");
    expect_refusal({"run", "-o", folder.path(), "touch", folder / "ran"}, name + " exists");
    EXPECT_EQ(names_in(folder.path()), Words{name});
    EXPECT_EQ(read_file(mine), "{\"mine\": 1}");
  }
}

TEST(Files, AMachineFileIsTheUsersUnlessItIsAsARunLeftIt) {
  const ScratchFolder folder;
  const std::string printed = Copysim({"machines", "mi50"}).out;
  const std::string file = folder.write("machine.toml", printed);
  expect_refusal(run_into(folder.path(), {"-m", file}), "machine.toml exists");

  fs::remove(file);
  EXPECT_EQ(Copysim(run_into(folder.path(), {"-m", "mi25"})).status, 0);
  EXPECT_EQ(Copysim(run_into(folder.path())).status, 0);
  EXPECT_EQ(Copysim(run_into(folder.path(), {"-m", file})).status, 0);
  expect_refusal(run_into(folder.path(), {"-m", file, "--set=gpu.count=1"}), "is an input");
  EXPECT_EQ(read_file(file), printed);

  folder.write("machine.toml", printed + "# my note\n");
  expect_refusal(run_into(folder.path()), "machine.toml exists");
  EXPECT_EQ(Copysim({"check", "--update", folder.path(), record(small_program).path}).status, 0);
  EXPECT_EQ(read_file(file), printed + "# my note\n");
}

TEST(Files, NoOutputReplacesAnInput) {
  const Produced run = record(small_program);
  const std::string summary = run.path + "/summary.json";
  const std::string before = read_file(summary);
  for (const char* option : {"--junit", "--markdown", "--benchmark-json"}) {
    expect_refusal({"check", summary, run.path, option, summary}, "summary.json exists");
    const Words own{"check", summary, run.path, option, run.folder / option};
    EXPECT_EQ(Copysim(own).status + Copysim(own).status, 0) << option;
  }
  expect_refusal({"report", summary, "-o", summary}, "summary.json exists");
  EXPECT_EQ(read_file(summary), before);

  const std::string data = run.folder.write("pins.csv", pin_table);
  expect_refusal({"calibrate", data, "-o", data, "--overwrite"}, "is an input");
  EXPECT_EQ(read_file(data), pin_table);
}

TEST(Files, LinksStayAndWhatTheyLeadToIsWritten) {
  const ScratchFolder folder;
  fs::create_directory(folder / "results");
  for (const std::string& name : run_files) {
    fs::create_symlink("../" + name, folder / "results" / name);
  }
  EXPECT_EQ(Copysim(run_into(folder / "results")).status, 0);
  fs::permissions(folder / "summary.json", fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(Copysim(run_into(folder / "results", {"-m", "mi25"})).status, 0);
  for (const std::string& name : run_files) EXPECT_TRUE(is_symlink(folder / "results" / name));
  EXPECT_EQ(traces::read_results(folder.path()).summary.machine, "mi25");
  EXPECT_EQ(status(folder / "summary.json").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Files, PipesAndDescriptorsAreWrittenInPlace) {
  const Produced run = record(small_program);
  // `stdout` is what /dev/stdout is.
  const Command command = script(R"(set -e; ln -s /proc/self/fd/1 stdout; mkdir results
    mkfifo pipe results/trace.jsonl
    cat pipe >from-pipe & cat results/trace.jsonl >from-trace &
    echo first; "$0" check "$1" "$1" --markdown stdout --junit pipe; shift
    "$0" run -o results -- "$@"; wait)",
                                 joined({run.path}, small_program));
  ASSERT_EQ(command.status, 0) << command.err;
  EXPECT_THAT(command.out, ContainsRegex("^first\n### copysim: no regr.*\ncopysim check: no regr"));
  EXPECT_THAT(read_file(command.folder / "from-pipe"), HasSubstr("</testsuites>"));
  EXPECT_EQ(traces::read_results(
                command.folder.write("t.jsonl", read_file(command.folder / "from-trace")))
                .summary.simulated,
            run.results().summary.simulated);
  EXPECT_TRUE(is_symlink(command.folder / "stdout"));
  EXPECT_TRUE(is_fifo(command.folder / "pipe"));
  EXPECT_TRUE(is_fifo(command.folder / "results/trace.jsonl"));
}

TEST(Files, ASecondRunIntoABusyFolderIsRefused) {
  const Produced outer =
      record({"sh", "-c", R"("$0" run -m mi25 -o results true; echo $?)", copysim_command()});
  EXPECT_EQ(outer.out, "2\n");
  EXPECT_THAT(outer.err, HasSubstr("is being written by another copysim"));
  EXPECT_EQ(outer.results().summary.machine, "mi50");
  EXPECT_EQ(names_in(outer.path), run_files);
}

TEST(Files, ARunRemovesTheEarlierRunsReportButNotTheUsers) {
  const Produced run = record(small_program);
  EXPECT_EQ(Copysim({"report", run.path}).status, 0);
  EXPECT_EQ(Copysim({"check", run.path, run.path, "--markdown", run.path + "/check.md"}).status, 0);
  EXPECT_EQ(Copysim(run_into(run.path)).status, 0);
  EXPECT_EQ(names_in(run.path), run_files);

  const std::string mine = run.folder.write("results/report.html", "<!DOCTYPE html>mine");
  EXPECT_EQ(Copysim(run_into(run.path)).status, 0);
  EXPECT_EQ(read_file(mine), "<!DOCTYPE html>mine");
}

TEST(Files, AnEmptyTmpdirCountsAsUnsetAndAMissingOneIsNamed) {
  EXPECT_EQ(record(small_program, {}, {"TMPDIR="}).results().summary.processes, 1);
  const SimulatedRun run(small_program, {}, {"TMPDIR=absent"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("/absent (TMPDIR): No such file or directory"));
}

}  // namespace
}  // namespace copysim::testing
