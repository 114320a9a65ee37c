#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "stress/harness/scenario.h"

namespace belay::stress {

struct Contender {
  std::string name;
  std::string library;  // Empty for no profiler.
};

// One round's result for each row of a comparison.
using Figures = std::vector<double>;

// Programs that the user supplies. Each is empty if it was not.
struct Jars {
  std::string h2;
  std::string service;
  std::string converter;
};

class Bench {
 public:
  Bench(Lab& lab, std::vector<Contender> profilers, int rounds, Jars jars, Words session)
      : lab_(lab),
        profilers_(std::move(profilers)),
        rounds_(rounds),
        jars_(std::move(jars)),
        session_(std::move(session)) {}

  Lab& lab() const { return lab_; }
  const Jars& jars() const { return jars_; }
  const Words& session() const { return session_; }  // Flags whose overhead the user asks for, if any.
  int rounds() const { return rounds_; }

  // Measures each profiler once a round, in an order that turns. Prints each row's medians, and the ratio of
  // Belay's figure to the peer's in the same round.
  void compare(const Words& rows, const std::function<Figures(const Contender&)>& measure,
               int times = 1) const;
  // The same for Belay alone: at ten times a size, and at that size.
  void scale(const Words& rows, int size, const std::function<Figures(int size)>& measure) const;
  // For Belay alone.
  void repeat(const Words& rows, const std::function<Figures()>& measure) const;

  // A JVM for each profiler, by its name, with the library loaded.
  std::map<std::string, Jvm*> launch_each(const Words& flags, const std::function<void(Jvm&)>& prepare) const;

 private:
  using Column = std::function<Figures()>;
  void tabulate(const Words& rows, const std::vector<Column>& columns, int rounds) const;

  Lab& lab_;
  std::vector<Contender> profilers_;  // Belay first.
  int rounds_;
  Jars jars_;
  Words session_;
};

double resident_mb(const Jvm& jvm);

template <typename Work>
double cpu_seconds_of(Jvm& jvm, Work work) {
  const double before = jvm.cpu_seconds();
  work();
  return jvm.cpu_seconds() - before;
}

// costs.cc
void frames(Bench& bench);
void features(Bench& bench);
void processes(Bench& bench);
void events(Bench& bench);
void pauses(Bench& bench);
void counters(Bench& bench);
void sleepers(Bench& bench);
void spans(Bench& bench);
// tracing.cc
void tracing(Bench& bench);
// narrowed.cc
void narrowed(Bench& bench);
// lifecycle.cc
Figures attach_cost(Lab& lab, const std::string& library, int classes);  // Milliseconds and megabytes.
void attach(Bench& bench);
void startup(Bench& bench);
void restart(Bench& bench);
// native.cc
void native(Bench& bench);
// overhead.cc
void javac(Bench& bench);
void h2(Bench& bench);
void holders(Bench& bench);
void service(Bench& bench);
// virtual_tax.cc
void virtual_tax(Bench& bench);
// converting.cc
void convert(Bench& bench);
// scaling.cc
void scaling(Bench& bench);
void report(Bench& bench);

}  // namespace belay::stress
