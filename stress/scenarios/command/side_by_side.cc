#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr double kMillisecond = 1e6;

Jvm& launch_plain(Lab& lab) {
  lab.only_for_belay();
  return lab.launch({.prepare = drop_privileges, .default_heap = !lab.sanitized()});
}

Process& begin_collecting(Lab& lab, Jvm& jvm, const Words& words) {
  Process& client = lab.spawn({.words = Words{lab.command(), "-d", "3600"} + words + Words{jvm.pid()}});
  wait_until("collect to begin",
             [&] { return contains(client.so_far().err, "Profiling for") || !client.running(); });
  return client;
}

void finish(Process& client) {
  client.signal(SIGINT);
  const Outcome outcome = client.wait();
  require(outcome.status == 0, "collect exited with ", outcome.status, ": ", outcome.err);
}

Profile read_event(Lab& lab, const Words& files, const std::string& event, bool total) {
  return Profile(
      lab.belay(Words{"convert", "-e", event, total ? "--total" : "--samples", "-o", "collapsed"} + files));
}

void finer_and_other_events(Lab& lab) {
  const Words first = {lab.path("first.jfr")};
  const Words second = {lab.path("second.jfr")};
  Jvm& jvm = launch_plain(lab);
  jvm.belay({"start", "-e", "cpu", "--alloc", "512k", "--lock", "20ms", "-f", first[0]});
  jvm.call("Cpu.burn", 400);
  Process& client = begin_collecting(
      lab, jvm, {"-e", "cpu,wall", "-i", "1ms", "--alloc", "16k", "--lock", "0", "-f", second[0]});
  require_mention("status", jvm.belay({"status"}), "Another session runs");
  require_mention("a second start", jvm.try_belay({"start"}).err, "Profiler already started");
  jvm.call("Cpu.burn", 600);
  const double before = number(jvm.call("Allocate.soFar"));
  jvm.call("Allocate.split", 256);
  const double bytes = number(jvm.call("Allocate.soFar")) - before;
  const double waited = number(jvm.call("Locks.monitors", 2, 150));
  const double parks = jvm.park(200);
  finish(client);
  require(jvm.profiling(), "the first session ended with the second");
  jvm.call("Cpu.burn", 200);
  jvm.belay({"stop"});

  require_near("cpu samples at 10 ms", read_event(lab, first, "cpu", false).count("Cpu.burn"), 120, 6);
  require_near("cpu samples at 1 ms", read_event(lab, second, "cpu", false).count("Cpu.burn"), 600, 30);
  for (const auto& [file, interval] : {std::pair{first, "512k"}, {second, "16k"}}) {
    require_near("bytes", read_event(lab, file, "alloc", true).count("Allocate.split"), bytes, bytes / 10);
    jvm.belay({"start", "--alloc", interval});
    jvm.call("Allocate.split", 256);
    const double alone = jvm.stop().count("Allocate.small");
    require_near("samples of small objects, against a session alone",
                 read_event(lab, file, "alloc", false).count("Allocate.small"), alone, alone / 4);
    require_near("time waited", read_event(lab, file, "lock", true).count("Locks.enter"), waited,
                 waited / 20);
  }
  require_near("short waits of the second", read_event(lab, second, "lock", false).count("Locks.timeOutFor"),
               parks, 0);
  require_at_most("short waits of the first", read_event(lab, first, "lock", false).count("Locks.timeOutFor"),
                  parks / 10);
  read_event(lab, second, "wall", false).require_samples("Cpu.burn", 8);
  require(!contains(lab.belay(Words{"convert"} + first), "wall:"),
          "the first session got the second's event");
}

// As Pyroscope's agent does, every ten seconds.
void restarts_beside_collect(Lab& lab) {
  const std::string file = lab.path("long.jfr");
  Jvm& jvm = launch_plain(lab);
  Process& client = begin_collecting(lab, jvm, {"-f", file});
  for (int round = 0; round < 3; ++round) {
    jvm.belay({"start", "-i", "2ms", "--blackbox", make_directory(lab.path("boxes"))});
    jvm.call("Cpu.burn", 300);
    require_near("samples of one round", Profile(jvm.belay({"stop", "-o", "collapsed"})).count("Cpu.burn"),
                 150, 15);
    require(client.running(), "a stop ended another's collect");
  }
  finish(client);
  require_near("samples of all rounds", read_event(lab, {file}, "cpu", false).count("Cpu.burn"), 90, 9);
  wait_until("the blackboxes to go", [&] { return files_in(lab.path("boxes")).empty(); });
}

// The second session's samples alone would take every slot many times over.
void many_live_objects(Lab& lab) {
  constexpr double kKept = 100 << 20;
  const Words second = {lab.path("second.jfr")};
  Jvm& jvm = launch_plain(lab);
  jvm.belay({"start", "--live", "--alloc", "64k"});
  Process& client = begin_collecting(lab, jvm, {"--live", "--alloc", "2k", "-f", second[0]});
  for (int part = 0; part < 100; ++part) {
    jvm.call("Allocate.keep", 1);
    sleep_for(0.01);
  }
  jvm.call("Stage.collectGarbage");
  finish(client);
  require_sampled_bytes("live bytes of the first", jvm.stop({"-e", "live", "--total"}).count("Allocate.kept"),
                        kKept, 64 << 10);
  require_sampled_bytes("live bytes of the second",
                        read_event(lab, second, "live", true).count("Allocate.kept"), kKept, 256 << 10);
}

void jvm_exits(Lab& lab) {
  const Words files = {lab.path("started.collapsed"), lab.path("first.collapsed"),
                       lab.path("second.collapsed")};
  Jvm& jvm = launch_plain(lab);
  jvm.belay({"start", "-f", files[0]});
  const std::array clients = {&begin_collecting(lab, jvm, {"-f", files[1]}),
                              &begin_collecting(lab, jvm, {"-f", files[2]})};
  jvm.call("Cpu.burn", 300);
  jvm.exit();
  for (Process* client : clients) require_mention("collect's messages", client->wait().err, "Process exited");
  for (const std::string& file : files)
    require_near("samples", Profile(read_file(file)).count("Cpu.burn"), 30, 4);
}

Words random_client(Lab& lab, Jvm& jvm, int serial) {
  const std::vector<Words> wishes = {{"-e", "cpu"},
                                     {"-i", "1ms"},
                                     {"--wall", "5ms"},
                                     {"--alloc", "16k"},
                                     {"--lock", "0"},
                                     {"--alloc", "64k", "--live"},
                                     {"--lock", "1ms", "--holders"},
                                     {"-e", "cpu,wall", "-i", "3ms"}};
  const std::vector<Words> actions = {
      {"top"}, {"-d", "1"}, {"-d", "60", "-f", lab.path(text(serial, ".jfr"))}};
  return Words{lab.command()} + actions[lab.random(actions.size())] + wishes[lab.random(wishes.size())] +
         Words{jvm.pid()};
}

void random_clients(Lab& lab) {
  const std::string folder = make_directory(lab.path("loop"));
  Jvm& jvm = launch_plain(lab);
  jvm.belay({"start", "-e", "cpu,wall", "--alloc", "512k", "--lock", "10ms", "--loop", "1s", "-f",
             folder + "/%n.jfr"});
  jvm.call("Endless.begin", 4, 300);
  std::vector<Process*> clients;
  int started = 0;
  double waited = 0;
  for (const double end = now() + lab.duration(8, 120); now() < end || started < 12;) {
    if (clients.size() < 4) clients.push_back(&lab.spawn({.words = random_client(lab, jvm, ++started)}));
    jvm.call("Cpu.burn", 50);
    waited += number(jvm.call("Locks.monitors", 1, 100 + static_cast<double>(lab.random(100))));
    const auto victim = clients.begin() + static_cast<std::ptrdiff_t>(lab.random(clients.size()));
    if (lab.random(4) >= clients.size()) continue;
    (*victim)->signal(lab.random(2) == 0 ? SIGKILL : SIGINT);
    (*victim)->wait();
    clients.erase(victim);
  }
  const std::string account = jvm.call("Endless.end");
  for (Process* client : clients) client->kill();
  wait_until("the clients' sessions to end",
             [&] { return !contains(jvm.belay({"status"}), "Another session"); });
  require(jvm.profiling(), "the loop has ended");
  jvm.belay({"stop"});

  const Words files = files_in(folder);
  std::string figures = text(started, " clients, ", files.size(), " files");
  const auto total_of = [&](const std::string& event, const std::string& thread, double truth) {
    const double found = read_event(lab, files + Words{"--thread", thread}, event, true).total();
    figures += text(", ", event, " ", 100 * found / truth, "%");
    return found;
  };
  const double bytes = number_after(account, "bytes ");
  const double cpu = number_after(account, "cpu ");
  const double wall = number_after(account, "wall ");
  require_sampled_bytes("the loop's bytes", total_of("alloc", "endless", bytes), bytes);
  require_near("the loop's CPU time", total_of("cpu", "endless", cpu), cpu,
               (50 * kMillisecond) + (cpu * 0.03));
  require_near("the loop's wall time", total_of("wall", "endless", wall), wall,
               (200 * kMillisecond) + (wall * 0.03));
  require_near("the loop's time waited", total_of("lock", "waiter", waited), waited, waited * 0.03);
  lab.note(figures);
  const std::string summary = lab.belay(Words{"convert"} + files);
  require(!contains(summary, "live:") && !contains(summary, "holders:"),
          "the loop got a client's events: ", summary);
}

const Scenario kSideBySide{"side-by-side",
                           "`collect` and `top` run beside another session, and neither changes the other.",
                           {{"finer-and-other-events", finer_and_other_events, Jdks::kEvery},
                            {"restarts-beside-collect", restarts_beside_collect},
                            {"many-live-objects", many_live_objects, Jdks::kOne, 11},
                            {"jvm-exits", jvm_exits},
                            {"random-clients", random_clients}}};

}  // namespace
}  // namespace belay::stress
