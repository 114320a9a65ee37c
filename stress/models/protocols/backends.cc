// A fault handler or a hook that finds a backend finds it whole.

#include "agent/resident/backends.h"

#include <algorithm>

#include "stress/models/model.h"

namespace belay::models::activating {
namespace {

resident::BackendTable backend;

void activate() {
  backend.header.size = sizeof backend;
  resident::activate(backend);
}

void expect_whole(const resident::BackendTable* found) {
  require(found == &backend && found->header.size == sizeof backend, "a backend was not whole");
}

void handle_fault() { std::ranges::for_each(resident::known_backends(), expect_whole); }

void run_hook() {
  if (const resident::BackendTable* active = resident::active_backend()) expect_whole(active);
}

const bool added = add({.name = "backends", .threads = {activate, handle_fault, run_hook}});

}  // namespace
}  // namespace belay::models::activating
