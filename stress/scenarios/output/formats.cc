#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// The fields of OTLP 1.10's profiles.proto that lead to the samples' values. protoc skips the rest.
constexpr std::string_view kOtlpSchema = R"(syntax = "proto3";
message ProfilesData { repeated ResourceProfiles resource_profiles = 1; }
message ResourceProfiles { repeated ScopeProfiles scope_profiles = 2; }
message ScopeProfiles { repeated Profile profiles = 2; }
message Profile { repeated Sample samples = 2; }
message Sample { repeated int64 values = 4; }
)";

// One stopped session, from which each format is dumped afterwards.
Jvm& record_everything(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.start_all_events();
  jvm.call("Cpu.burn", 200);
  jvm.call("Allocate.split", 100);
  jvm.call("Locks.monitors", 5, 40);
  jvm.call("Locks.parks", 5, 5);
  jvm.stop().require_samples("Cpu.burn", 30);
  return jvm;
}

double sum_after(const std::string& listing, std::string_view marker) {
  double sum = 0;
  for (const std::string& line : split(listing, '\n')) {
    if (contains(line, marker)) sum += number_after(line, marker);
  }
  return sum;
}

void require_total(Jvm& jvm, const std::string& event, const std::string& counter, double read_back) {
  const double ours = jvm.dump({"-e", event, counter}).total();
  require_at_least(event + " in the collapsed stacks", ours, 10);
  require_near(event + " as read back", read_back, ours, 0);
}

void jfr(Lab& lab) {
  Jvm& jvm = record_everything(lab);
  const std::string file = lab.path("all.jfr");
  jvm.belay({"dump", "-f", file});
  const std::string summary = lab.jfr_summary(file);
  require_total(jvm, "cpu", "--samples", jfr_events(summary, {"jdk.ExecutionSample"}));
  require_total(jvm, "alloc", "--samples",
                jfr_events(summary, {"jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB"}));
  require_total(jvm, "lock", "--samples", jfr_events(summary, {"jdk.JavaMonitorEnter", "jdk.ThreadPark"}));
  const std::string walls =
      lab.output_of(lab.jfr_tool() + Words{"print", "--events", "WallClockSample", file});
  require_total(jvm, "wall", "--samples", sum_after(walls, " samples = "));
  const std::string holders = lab.output_of(lab.jfr_tool() + Words{"print", "--events", "LockHolder", file});
  require_total(jvm, "holders", "--samples", sum_after(holders, " samples = "));
  for (const char* event : {"cpu", "wall", "alloc", "lock", "holders"}) {
    require_total(jvm, event, "--samples",
                  Profile(lab.belay({"convert", "-e", event, "-o", "collapsed", file})).total());
  }
}

// Clients match ticks to their own System.nanoTime. Events count from the header's first tick.
void jfr_ticks(Lab& lab) {
  constexpr size_t kStartTicksOffset = 48;
  const std::string streamed = lab.path("streamed.jfr");
  const std::string dumped = lab.path("dumped.jfr");
  Jvm& jvm = lab.launch();
  const double before = number(jvm.call("Stage.nanoTime"));
  jvm.belay({"start", "--clock", "monotonic", "-f", streamed});
  const double after = number(jvm.call("Stage.nanoTime"));
  jvm.call("Cpu.burn", 100);
  jvm.belay({"stop"});
  jvm.belay({"dump", "-f", dumped});
  for (const std::string& file : {streamed, dumped}) {
    double ticks = 0;
    for (const char byte : read_file(file).substr(kStartTicksOffset, sizeof(uint64_t)))
      ticks = (ticks * 256) + static_cast<uint8_t>(byte);
    require_at_least("the first tick of " + file, ticks, before);
    require_at_most("the first tick of " + file, ticks, after);
  }
}

void pprof(Lab& lab) {
  const std::string go = find_program("go");
  Jvm& jvm = record_everything(lab);
  for (const auto& [event, unit] :
       {std::pair("cpu", "ns"), {"wall", "ns"}, {"alloc", "B"}, {"lock", "ns"}, {"holders", "ns"}}) {
    const std::string file = lab.path(text(event, ".pb.gz"));
    jvm.belay({"dump", "-e", event, "-o", "pprof", "-f", file});
    const std::string top =
        lab.output_of({go, "tool", "pprof", "-top", "-symbolize=none", "-unit", unit, file});
    require_total(jvm, event, "--total", number_after(line_with(top, "Showing nodes"), " of "));
  }
}

// The file holds one profile for each event.
void otlp(Lab& lab) {
  const std::string protoc = find_program("protoc");
  Jvm& jvm = record_everything(lab);
  const std::string file = lab.path("all.otlp");
  write_file(lab.path("otlp.proto"), kOtlpSchema);
  jvm.belay({"dump", "-o", "otlp", "--total", "-f", file});
  const Outcome decoded =
      lab.run_command({.words = {protoc, "--decode=ProfilesData", "otlp.proto"}, .input = file});
  require(decoded.status == 0, "unreadable output: protoc says ", decoded.err);
  std::vector<double> totals;
  for (const std::string& line : split(decoded.out, '\n')) {
    if (line.ends_with(" profiles {")) totals.push_back(0);
    if (contains(line, " values: ")) totals.back() += number_after(line, " values: ");
  }
  for (const char* event : {"cpu", "wall", "alloc", "lock", "holders"}) {
    const double ours = jvm.dump({"-e", event, "--total"}).total();
    require(ours > 0 && std::erase(totals, ours) == 1, "no profile in ", file, " adds up to ", event, "'s ",
            ours);
  }
  // These can be empty, or equal.
  for (const char* event : {"nativemem", "leak", "nativelock"}) {
    if (!lab.sanitized()) std::erase(totals, jvm.dump({"-e", event, "--total"}).total());
  }
  require(totals.empty(), file, " holds a profile of no event");
}

void filtered_jfr(Lab& lab) {
  lab.only_for_belay();
  const std::string streamed = lab.path("streamed.jfr");
  const std::string dumped = lab.path("dumped.jfr");
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-i", "1ms", "-I", "*.sixty", "-f", streamed});
  jvm.call("Split.run", 3);
  jvm.belay({"stop"});
  jvm.belay({"dump", "-I", "*.thirty", "-f", dumped});
  for (const auto& [file, method] : {std::pair(streamed, ".sixty"), {dumped, ".thirty"}}) {
    const Profile read(lab.belay({"convert", "-o", "collapsed", file}));
    read.require_samples(method, 30);
    require_near(text("percent of samples in ", method), read.percent(method), 100, 0);
  }
}

void summary(Lab& lab) {
  Jvm& jvm = lab.launch();
  lab.only_for_belay();
  jvm.belay({"start", "-e", "cpu", "-i", "1ms", "--wall", "10ms", "--alloc", "64k", "--lock", "0",
             "--holders", "--live"});
  jvm.call("Allocate.keepHalf", 8);
  jvm.call("Locks.monitors", 5, 40);
  jvm.call("Locks.parks", 5, 5);
  Words lines = split(jvm.belay({"stop"}), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("! "); });
  require_at_most("lines in a summary of six events, less its warnings", static_cast<double>(lines.size()),
                  32);
  for (const char* part :
       {"cpu: ", "wall: ", "alloc: ", "live: ", "lock: ", "holders: ", "Locks.enter", "long[]"}) {
    require_mention("the summary", join(lines, "\n"), part);
  }
}

const Scenario kFormats{
    "formats",
    "The JDK's jfr, go tool pprof and protoc read one session's files and agree on its totals.",
    {{"jfr", jfr},
     {"jfr-ticks", jfr_ticks},
     {"pprof", pprof},
     {"otlp", otlp},
     {"filtered-jfr", filtered_jfr},
     {"summary", summary, Jdks::kOne, 11}}};

}  // namespace
}  // namespace belay::stress
