#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr double kTolerance = 0.05;

// The spike comes early, so that what is left of it in the JVM has been thinned most. Its times are typed in
// a zone that is not the JVM's.
void isolates(Lab& lab, bool from_folder) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("files"));
  Jvm& jvm = lab.launch({.environment = {"TZ=WST8"}, .default_heap = true});
  const Words loop = {"--loop", text(lab.size(2, 60), "s"), "-f", folder + "/app-%t.jfr"};
  jvm.belay(Words{"start", "-e", "cpu,wall,alloc,lock"} + (from_folder ? loop : Words{}));
  const double started = now();
  const double length = lab.duration(from_folder ? 6 : 10, 600);
  jvm.call("Spike.begin", lab.size(from_folder ? 100 : 5, 250));
  sleep_for(length * 0.09);
  const Words spike = split(jvm.call("Spike.spike", lab.size(3000, 10'000)), ' ');
  sleep_for(std::max(1.0, started + length - now()));

  const auto ask = [&](const Words& words) {
    return lab.output_of(Words{"env", "TZ=IST-5:30", lab.command(), from_folder ? "convert" : "dump",
                               "--from", spike[0], "--to", spike[1]} +
                         words + Words{from_folder ? folder : jvm.pid()});
  };
  const auto stacks_of = [&](const std::string& event, const std::string& thread) {
    return Profile(ask({"-e", event, "--thread", thread, "-o", "collapsed", "--total"}));
  };
  const auto compare = [&](std::string_view what, double actual, const std::string& by_program) {
    const double expected = number(by_program);
    lab.note(text(what, " ", 100 * actual / expected, "%"));
    require_near(text(what, " in the period, in ns"), actual, expected, expected * kTolerance);
  };
  const Profile cpu = stacks_of("cpu", "spik*");
  compare("the spike's CPU", cpu.count("Spike.burst"), spike[3]);
  compare("its thread's CPU", cpu.total(), spike[3]);
  // Ticks that the worker was too late for belong to the period too. They have no stack.
  const Profile wall = stacks_of("wall", "spiking");
  compare("its wall time", wall.count("Spike.burst") + wall.count("[unsampled]"), spike[2]);
  lab.note(text(wall.percent("[unsampled]"), "% of that [unsampled]"));
  compare("a sleeper's wall time", stacks_of("wall", "holding").total(), spike[2]);
  compare("an endless wait", stacks_of("lock", "blocked").total(), spike[2]);
  if (from_folder) return;
  const bool thinned = contains(ask({}), "thinned");
  lab.note(thinned ? "thinned" : "not yet thinned");
  require(thinned || length < 600, "the history was never thinned, so this shows too little");
}

const Scenario kSpike{
    "spike",
    "`--from` and `--to` isolate a short spike in a long run, from the JVM and from a folder.",
    {{"jvm", [](Lab& lab) { isolates(lab, false); }}, {"folder", [](Lab& lab) { isolates(lab, true); }}}};

}  // namespace
}  // namespace belay::stress
