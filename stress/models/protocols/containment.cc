// A scope, a side stack, a breaker's first fault and the last of a budget each go to one thread.

#include "safety/containment.h"

#include "safety/budget.h"
#include "safety/hash.h"
#include "safety/side_stacks.h"
#include "stress/models/model.h"

namespace belay::models::containing {
namespace {

Breaker breaker;

// Tokens whose hashes end alike try the same scope first.
constexpr size_t rival_token(size_t token) {
  size_t rival = token + 1;
  while ((hash_word(0, rival) ^ hash_word(0, token)) % 2048 != 0) ++rival;
  return rival;
}

template <size_t kToken>
void abandon_work() {
  set_thread_token(kToken);
  require(contain(breaker, "a model", give_up) == Outcome::kAbandoned, "work was not abandoned");
}

void describe_fault() {
  const std::optional<Fault> fault = breaker.first_fault();
  require(!fault || fault->work != nullptr, "a fault was described in part");
}

alignas(16) std::array<std::byte, SideStacks::kBytes> stack_memory;
SideStacks stacks(stack_memory.data());

// The work marks the far end of whichever stack it is on.
void borrow_stack() {
  auto work = [] {
    const size_t offset = static_cast<std::byte*>(__builtin_frame_address(0)) - stack_memory.data();
    stack_memory[offset - (offset % SideStacks::kStackBytes)] = std::byte{1};
  };
  require(stacks.run_in_callback(work), "no stack was free");
}

Budget budget(2);
std::atomic<int> granted;

void take_budget() {
  if (budget.try_take(1)) granted.fetch_add(1, std::memory_order_relaxed);
}

const bool added =
    add({.name = "containment",
         .threads = {abandon_work<1>, abandon_work<rival_token(1)>, describe_fault},
         .at_end =
             [] { require(breaker.faults() == 2 && breaker.first_fault(), "a fault was not counted"); }}) &&
    add({.name = "side-stacks", .threads = {borrow_stack, borrow_stack, borrow_stack}}) &&
    add({.name = "budget", .threads = {take_budget, take_budget, take_budget}, .at_end = [] {
           require(granted.load() == 2 && budget.used() == 2, "the budget was not spent exactly");
         }});

}  // namespace
}  // namespace belay::models::containing
