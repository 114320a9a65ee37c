#include "stress/faults/faults.h"

#include <array>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "safety/hash.h"

namespace belay::faults {
namespace {

constexpr std::array<std::string_view, 9> kNames = {"failed-read:",
                                                    "garbled-read:",
                                                    "pause:",
                                                    "exhausted-memory:",
                                                    "failed-call:",
                                                    "short-write:",
                                                    "wild-pointer-in-capture:",
                                                    "wild-pointer-in-worker:",
                                                    "wild-pointer-in-source:"};

// All relaxed: anything stronger would order the threads that pass here, and hide their races.
struct Schedule {
  std::atomic<uint64_t> number_plus_one;  // Zero until the environment has been read.
  std::atomic<uint64_t> seed;
  std::atomic<uint64_t> chances;
};
constinit std::array<Schedule, kNames.size()> schedules{};

uint64_t number_in(const char* variable, std::string_view name) {
  const char* value = std::getenv(variable);
  const std::string_view text = value == nullptr ? "" : value;
  uint64_t number = 0;
  if (const size_t at = text.find(name); at != std::string_view::npos) {
    std::from_chars(text.begin() + at + name.size(), text.end(), number);
  }
  return number;
}

constexpr auto kRelaxed = std::memory_order_relaxed;

bool happens_once(Kind kind) { return kind >= Kind::kWildPointerInCapture; }

uint64_t number_for(Kind kind) {
  const auto index = static_cast<size_t>(kind);
  Schedule& schedule = schedules[index];
  if (schedule.number_plus_one.load(kRelaxed) == 0) {
    schedule.seed.store(hash_word(number_in("BELAY_FAULTS", "seed:"), index), kRelaxed);
    const char* variable = happens_once(kind) ? "BELAY_FAILPOINT" : "BELAY_FAULTS";
    schedule.number_plus_one.store(number_in(variable, kNames[index]) + 1, kRelaxed);
  }
  return schedule.number_plus_one.load(kRelaxed) - 1;
}

}  // namespace

bool is_wanted(Kind kind) { return number_for(kind) != 0; }

void stray(Kind kind) {
  constexpr uintptr_t kWild = 0x7bad'0000'0000'0bad;
  if (draw(kind) != 0) *reinterpret_cast<volatile char*>(kWild) = 0;
}

uint64_t draw(Kind kind) {
  const uint64_t number = number_for(kind);
  if (number == 0) return 0;
  Schedule& schedule = schedules[static_cast<size_t>(kind)];
  const uint64_t chance = schedule.chances.fetch_add(1, kRelaxed) + 1;
  const uint64_t bits = hash_word(hash_word(schedule.seed.load(kRelaxed), chance), 0);
  const bool happens = happens_once(kind) ? chance == number : bits % number == 0;
  return happens ? hash_word(bits, 0) | 1 : 0;
}

}  // namespace belay::faults
