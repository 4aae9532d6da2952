#include "tests/end_to_end/scenario.h"

#include <nlohmann/json.hpp>

namespace copysim::testing {
namespace {

/// The share of a run that its summary books to a key which is set to a second.
double time_booked_to(const std::string& section, const std::string& key,
                      const std::string& basis) {
  const ScratchFolder folder;
  const std::string machine =
      folder.write("mine.toml", "[" + section + "]\n" + key + " = { value = 1000000000, basis = '" +
                                    basis + "' }\n");
  const Scenario run("upload", {"-m", machine});
  const auto summary = nlohmann::json::parse(read_file(run.result("summary.json")));
  const std::string name = section + '.' + key;
  const std::string sentence = "100% of the time rests on guessed values: " + name;
  for (const nlohmann::json& guess : summary["guesses"]) {
    if (guess["key"] != name) continue;
    EXPECT_THAT(run.err, HasSubstr(sentence));
    return guess["time_ns"].get<double>() / summary["simulated_ns"].get<double>();
  }
  EXPECT_THAT(run.err, HasSubstr("\n0% of the time rests on guessed values"));
  return 0;
}

TEST(Guesses, AKeyThatTakesNearlyAllTheTimeIsNamedOnlyIfItIsAGuess) {
  for (const auto& [section, key] :
       {std::pair{"host", "allocate_ns"}, {"host", "pin_ns"}, {"sdma", "setup_ns"}}) {
    EXPECT_NEAR(time_booked_to(section, key, "guess"), 1, 0.01) << key;
    EXPECT_EQ(time_booked_to(section, key, "fitted"), 0) << key;
  }
}

}  // namespace
}  // namespace copysim::testing
