// Runs the case that its first argument names.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

#include <array>
#include <cstdio>
#include <cwchar>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <thread>

#include "tests/hsa/hsa_machine.h"

using namespace copysim::testing;
using namespace std::chrono_literals;

namespace {

std::string argument;

void upload() {
  const Buffer host(cpu(), mib);
  const Buffer device(gpu(), mib);
  const Signal done;
  start_copy(device, host, done);
  done.wait();
}

/// The compiler knows how large this is, so it checks each call.
alignas(4096) wchar_t source[mib / sizeof(wchar_t)];

void overwrite_source() {
  static wchar_t other[std::size(source)];
  const Buffer device(gpu(), mib);
  void* alias = nullptr;
  check(hsa_amd_memory_lock(source, mib, nullptr, 0, &alias));
  const int file = open("/dev/zero", O_RDONLY);
  FILE* stream = fdopen(file, "r");
  const volatile std::size_t size = 64 * kib;
  const std::map<std::string, std::function<bool()>> ways{
      {"nothing", [] { return true; }},
      {"memcpy", [&] { return std::memcpy(source, other, size) != nullptr; }},
      {"mempcpy", [&] { return mempcpy(source, other, size) != source; }},
      {"memset", [&] { return std::memset(source, 1, size) != nullptr; }},
      {"explicit_bzero", [&] { return explicit_bzero(source, size), true; }},
      {"wmemset", [&] { return std::wmemset(source, 1, size) != nullptr; }},
      {"read", [&] { return read(file, source, size) > 0; }},
      {"pread", [&] { return pread(file, source, size, 0) > 0; }},
      {"fread", [&] { return std::fread(source, 1, size, stream) > 0; }},
      {"overflow", [&] { return std::memset(source, 1, 32 * size) != nullptr; }},
  };
  const Signal done;
  check(hsa_amd_memory_async_copy(device.at(), gpu().agent, alias, cpu().agent, mib, 0, nullptr,
                                  done));
  if (!ways.at(argument)()) std::abort();
  done.wait();
}

void end() {
  upload();
  if (argument == "exit") std::exit(5);
  if (argument == "_exit") _exit(5);
  if (argument == "quick_exit") std::quick_exit(5);
  if (argument == "exec") execlp("sh", "sh", "-c", "exit 5", nullptr);
  std::abort();
}

void fork_after_opening() {
  upload();
  if (fork() == 0) {
    if (argument == "and-copy") upload();
    std::exit(0);
  }
  wait(nullptr);
}

void clear_environment() {
  clearenv();
  upload();
}

/// Prints the counter's megahertz before and after the GPU is opened, by spinning on it.
void calibrate_counter() {
  const auto megahertz = [] {
    const Clock::time_point before = Clock::now();
    const std::uint64_t first = __rdtsc();
    std::uint64_t last = first;
    for (unsigned processor = 0; last - first < 500'000'000;) last = __rdtscp(&processor);
    return static_cast<double>(last - first) / ((Clock::now() - before) / 1.0us);
  };
  const double real = megahertz();
  upload();
  double simulated = 0;
  std::thread([&] { simulated = megahertz(); }).join();
  std::printf("%f %f\n", real, simulated);
}

/// A loader uses the counter before any handler could catch a trap.
void start_children() {
  upload();
  std::array<char*, 2> command{const_cast<char*>("true"), nullptr};
  pid_t child = 0;
  posix_spawnp(&child, command[0], nullptr, nullptr, command.data(), environ);
  if (fork() == 0) execvp(command[0], command.data());
  // NOLINTNEXTLINE(bugprone-command-processor): these two are under test.
  int failures = std::system("true") | pclose(popen("true", "r"));
  for (int status = 0; wait(&status) > 0;) failures |= status;
  std::exit(failures != 0);
}

void poll_clock() {
  upload();
  for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 50;) {
    std::this_thread::sleep_for(1us);
  }
}

void time_with_clock() {
  const std::clock_t start = std::clock();
  upload();
  std::printf("%d\n", std::clock() >= start);
}

void poll_file() {
  upload();
  std::ofstream{"asking"}.put('?');
  for (int attempt = 0; attempt < 500; ++attempt) {
    const bool is_there =
        argument == "stat" ? std::filesystem::exists("answer") : std::ifstream{"answer"}.good();
    if (is_there) return;
    std::this_thread::sleep_for(10ms);
  }
  std::exit(1);
}

void reread_input() {
  for (int round = 0; round < 5; ++round) {
    if (!std::ifstream{"/proc/self/exe"}.good()) std::abort();
    upload();
  }
}

void free_twice() {
  upload();
  void* volatile block = std::malloc(4000);
  std::free(block);
  std::free(block);
}

}  // namespace

int main(int count, char** arguments) {
  if (count > 2) argument = arguments[2];
  const std::map<std::string, void (*)()> cases{
      {"upload", upload},
      {"overwrite-source", overwrite_source},
      {"end", end},
      {"fork", fork_after_opening},
      {"clear-environment", clear_environment},
      {"calibrate-counter", calibrate_counter},
      {"start-children", start_children},
      {"poll-clock", poll_clock},
      {"time-with-clock", time_with_clock},
      {"poll-file", poll_file},
      {"reread-input", reread_input},
      {"free-twice", free_twice},
  };
  cases.at(arguments[1])();
}
