#include "stress/models/checker.h"

#include <algorithm>
#include <cstring>
#include <sstream>

// Relacy's atomic types cannot lie in a zeroed region or behind std::atomic_ref, so this uses what they are
// built on, and keeps it beside the real variables.
#include <relacy/context.hpp>
// These need the one above.
#include <relacy/atomic.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/test_suite.hpp>
#include <relacy/var.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): the linker's names for the bounds of static variables.
extern "C" char __data_start[], _end[];

namespace belay::models {
namespace {

// Relacy watches `new` while it runs.
template <typename T>
using RawVector = typename rl::vector<T>::type;
using History = rl::atomic_data_impl<Model::kThreads>;

// A byte that some execution has written. No other can race or be stale, so the scheduler passes them by.
struct Byte {
  char* address;
  char initial;
  rl::var_data* accesses = nullptr;
  History* history = nullptr;  // Of the atomic that starts here, from its first store on.
  std::array<uint64_t, rl::atomic_history_size> values{};
};

struct Search {
  const Model& model;
  Effort effort;
  const Weakening& weakening;
  rl::map<const volatile void*, Byte>::type bytes;
  rl::set<Site>::type sites;
  RawVector<Step> steps;
  std::array<const uint32_t*, Model::kThreads> sleeps_on{};
  std::array<size_t, Model::kThreads> tokens{};
  uint32_t cue = 0;
  const char* failure = nullptr;
  bool met_new_byte = false;

  void put_back() {
    for (auto& [address, byte] : bytes) {
      *byte.address = byte.initial;
      byte.accesses = nullptr;
      byte.history = nullptr;
    }
  }
};

Search* search = nullptr;

rl::thread_info_base& thread() { return *rl::ctx().threadx_; }

void fail(const char* why) {
  search->failure = why;
  rl::ctx().fail_test(why, rl::test_result_user_assert_failed, {});
}

bool is_shared(const volatile void* address) {
  return search != nullptr && address >= __data_start && address < _end;
}

Byte* find_byte(const volatile void* address) {
  if (!is_shared(address)) return nullptr;
  const auto found = search->bytes.find(address);
  return found == search->bytes.end() ? nullptr : &found->second;
}

// The search starts again when it learns of one, since earlier executions passed it by.
void expect_written(const volatile void* address, size_t size) {
  char* first = static_cast<char*>(const_cast<void*>(address));
  for (char* at = first; at < first + size; ++at)
    search->met_new_byte |= search->bytes.try_emplace(at, at, *at).second;
  if (search->met_new_byte) fail("");
}

void check_for_race(const volatile void* address, size_t size, bool writes) {
  const auto* end = static_cast<const volatile char*>(address) + size;
  for (auto at = search->bytes.lower_bound(address); at != search->bytes.end() && at->first < end; ++at) {
    rl::var_data*& accesses = at->second.accesses;
    if (accesses == nullptr) accesses = rl::ctx().var_ctor();
    if (!(writes ? accesses->store(thread()) : accesses->load(thread()))) fail("a data race");
    if (writes && at->second.history != nullptr) rl::ctx().atomic_dtor(std::exchange(at->second.history, {}));
  }
}

uint64_t read_memory(const volatile void* address, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i)
    value |= uint64_t{static_cast<const volatile uint8_t*>(address)[i]} << (8 * i);
  return value;
}

void write_memory(volatile void* address, size_t size, uint64_t value) {
  for (size_t i = 0; i < size; ++i) static_cast<volatile uint8_t*>(address)[i] = value >> (8 * i);
}

uint8_t weakened(Site site, uint8_t order) {
  search->sites.insert(site);
  return search->weakening.pcs.contains(site.pc) ? order & ~(search->weakening.dropped | kTotalOrder) : order;
}

// Lets other threads run first. An atomic access races only with a plain write, as a read does.
History& begin_atomic(Byte& byte, size_t size) {
  rl::ctx().sched();
  check_for_race(byte.address, size, false);
  if (byte.history == nullptr) {
    byte.history = static_cast<History*>(rl::ctx().atomic_ctor(nullptr));
    const unsigned first = thread().atomic_init(byte.history);
    // Relacy leaves this unset, and would then hide stale values by chance.
    std::ranges::fill(byte.history->history_[first].first_seen_order_, ~rl::timestamp_t{0});
    byte.values[first] = read_memory(byte.address, size);
  }
  return *byte.history;
}

void log_step(Site site, uint64_t value, bool is_stale = false) {
  search->steps.push_back({thread().index_, site, value, is_stale});
}

void finish_store(Site site, Byte& byte, size_t size, unsigned index, uint64_t value) {
  byte.values[index] = value;
  write_memory(byte.address, size, value);
  log_step(site, value);
}

struct Suite : rl::test_suite<Suite, Model::kThreads> {
  void before() {
    search->put_back();
    search->steps.clear();
    search->sleeps_on = {};
    search->tokens = {};
    search->cue = 0;
  }
  void thread(unsigned index) {
    if (const auto run = search->model.threads[index]) run();
  }
  void after() {
    if (search->model.at_end != nullptr) search->model.at_end();
    for (auto& [address, byte] : search->bytes) {
      if (byte.accesses != nullptr) rl::ctx().var_dtor(byte.accesses);
      if (byte.history != nullptr) rl::ctx().atomic_dtor(byte.history);
    }
  }
};

template <typename Scheduler>
void explore(Search& state, Verdict& verdict) {
  std::ostream nowhere(nullptr);
  rl::test_params params;
  do {
    params = {};
    params.output_stream = params.progress_stream = &nowhere;
    params.iteration_count = state.effort.random_executions;
    params.context_bound = state.model.preemptions + state.effort.more_preemptions;
    state.met_new_byte = false;
    state.failure = nullptr;
    search = &state;
    rl::run_test<Suite, Scheduler>(params, nowhere, false);
    search = nullptr;
    state.put_back();
  } while (state.met_new_byte);
  verdict.executions += params.stop_iteration;
  if (params.test_result == rl::test_result_success) return;
  verdict.failure = state.failure != nullptr ? state.failure : rl::test_result_str(params.test_result);
  verdict.steps.assign(state.steps.begin(), state.steps.end());
}

}  // namespace

// Only at random does Relacy let a load miss two stores.
Verdict check(const Model& model, Effort effort, const Weakening& weakening) {
  Search state{model, effort, weakening};
  Verdict verdict;
  explore<rl::random_scheduler<Model::kThreads>>(state, verdict);
  if (verdict.failure.empty() && model.preemptions != Model::kOnlyAtRandom)
    explore<rl::context_bound_scheduler<Model::kThreads>>(state, verdict);
  verdict.sites.insert(state.sites.begin(), state.sites.end());
  return verdict;
}

uint64_t load(Site site, const volatile void* address, size_t size) {
  Byte* byte = find_byte(address);
  if (byte == nullptr) return read_memory(address, size);
  History& history = begin_atomic(*byte, size);
  const uint8_t order = weakened(site, site.order);
  const unsigned index = (order & kTotalOrder) != 0 ? thread().atomic_load_seq_cst(&history)
                         : (order & kAcquire) != 0  ? thread().atomic_load_acquire(&history)
                                                    : thread().atomic_load_relaxed(&history);
  log_step(site, byte->values[index], index != history.current_index_ % rl::atomic_history_size);
  return byte->values[index];
}

void store(Site site, volatile void* address, size_t size, uint64_t value) {
  if (!is_shared(address)) return write_memory(address, size, value);
  expect_written(address, size);
  Byte& byte = *find_byte(address);
  History& history = begin_atomic(byte, size);
  // Relacy lets a thread's own stores continue its release sequence, as C++ did until C++20. Forget the last.
  auto& last = history.history_[history.current_index_ % rl::atomic_history_size];
  const bool was_busy = std::exchange(last.busy_, false);
  const uint8_t order = weakened(site, site.order);
  const unsigned index = (order & kTotalOrder) != 0 ? thread().atomic_store_seq_cst(&history)
                         : (order & kRelease) != 0  ? thread().atomic_store_release(&history)
                                                    : thread().atomic_store_relaxed(&history);
  last.busy_ = was_busy;
  finish_store(site, byte, size, index, value);
}

uint64_t update(Site site, volatile void* address, size_t size,
                const std::function<std::optional<uint64_t>(uint64_t)>& change, uint8_t if_unchanged) {
  if (!is_shared(address)) {
    const uint64_t old = read_memory(address, size);
    write_memory(address, size, change(old).value_or(old));
    return old;
  }
  expect_written(address, size);
  Byte& byte = *find_byte(address);
  History& history = begin_atomic(byte, size);
  const uint64_t old = read_memory(address, size);
  const std::optional<uint64_t> value = change(old);
  const uint8_t order = weakened(site, value ? site.order : if_unchanged);
  if (!value) {
    (order & kAcquire) != 0 ? thread().atomic_load_acquire_rmw(&history)
                            : thread().atomic_load_relaxed_rmw(&history);
    log_step(site, old);
    return old;
  }
  using Thread = rl::thread_info_base;
  constexpr std::array kByOrder = {&Thread::atomic_rmw_relaxed, &Thread::atomic_rmw_acquire,
                                   &Thread::atomic_rmw_release, &Thread::atomic_rmw_acq_rel,
                                   &Thread::atomic_rmw_seq_cst};
  bool unseen = false;
  const unsigned index = (thread().*kByOrder[std::min<uint8_t>(order, kTotalOrder)])(&history, unseen);
  finish_store(site, byte, size, index, *value);
  return old;
}

void fence(Site site) {
  if (search == nullptr) return;
  const uint8_t order = weakened(site, site.order);
  if ((order & kTotalOrder) != 0) rl::ctx().atomic_thread_fence_seq_cst();
  if ((order & kAcquire) != 0) rl::ctx().atomic_thread_fence_acquire();
  if ((order & kRelease) != 0) rl::ctx().atomic_thread_fence_release();
  log_step(site, 0);
}

void note_plain_access(const volatile void* address, size_t size, bool writes) {
  if (!is_shared(address)) return;
  if (writes) expect_written(address, size);
  check_for_race(address, size, writes);
}

void futex_wait(const uint32_t* word, uint32_t expected) {
  rl::ctx().sched();
  if (*word != expected) return;
  search->sleeps_on[thread().index_] = word;
  rl::ctx().park_current_thread(false, false, false, {});
}

void futex_wake(const uint32_t* word) {
  rl::ctx().sched();
  auto* sleeper = std::ranges::find(search->sleeps_on, word);
  if (sleeper == search->sleeps_on.end()) return;
  *sleeper = nullptr;
  rl::ctx().unpark_thread(static_cast<int>(sleeper - search->sleeps_on.begin()), false, {});
}

void require(bool condition, const char* otherwise) {
  if (!condition) fail(otherwise);
}

void give_cue() {
  search->cue = 1;
  for (size_t other = 1; other < Model::kThreads; ++other) futex_wake(&search->cue);
}

void await_cue() { futex_wait(&search->cue, 0); }

size_t thread_token() { return search->tokens[thread().index_]; }
void set_thread_token(size_t token) { search->tokens[thread().index_] = token; }

}  // namespace belay::models
