// The worker sees what was done before each ring, however weakly that was ordered. A lost ring is a deadlock.

#include "safety/bell.h"

#include "safety/breaker.h"
#include "stress/models/model.h"

namespace belay::models::ringing {
namespace {

Bell bell;
Breaker breaker;

void fault() {
  breaker.trip({});
  bell.ring();
}

void lose_file() {
  breaker.lose_file();
  bell.ring();
}

void serve() {
  while (!breaker.tripped() || !breaker.file_lost()) bell.wait(nullptr);
}

const bool added = add({.name = "bell", .threads = {fault, lose_file, serve}, .preemptions = 3});

}  // namespace
}  // namespace belay::models::ringing
