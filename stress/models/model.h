#pragma once

// A model is a few threads that run the product's own code on static variables. The checker runs it many
// times, and puts the variables back in between. It does not watch the heap, or a thread's own stack.

#include <array>
#include <cstddef>
#include <span>

namespace belay::models {

struct Model {
  static constexpr size_t kThreads = 3;
  static constexpr int kOnlyAtRandom = -1;

  const char* name;
  std::array<void (*)(), kThreads> threads;  // Null for one that does nothing.
  void (*at_end)() = nullptr;
  int preemptions = 2;  // Every execution with up to so many is tried.
  // For the checker's own tests: part of the description of the failure that it must find.
  const char* must_find = nullptr;
};

// Call it from a static variable's initializer.
bool add(const Model& model);
std::span<const Model> all_models();

// Fails the execution unless it holds.
void require(bool condition, const char* otherwise);

// Holds a thread back until another has got somewhere, which chance alone would seldom do. It orders nothing.
void give_cue();
void await_cue();
template <void (*kRun)()>
void on_cue() {
  await_cue();
  kRun();
}

// What machine::thread_token gives the calling thread. It is zero until this is called.
void set_thread_token(size_t token);

}  // namespace belay::models
