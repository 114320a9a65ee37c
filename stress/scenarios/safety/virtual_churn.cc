#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kVirtualBatch = 10;  // Restarts between two looks at the recording and the accounts.

void churn(Lab& lab, const std::string& collector) {
  lab.only_for_belay();
  const int restarts = lab.sanitized() ? lab.size(40, 500) : lab.size(40, 5000);
  const std::string file = lab.path("period.jfr");
  const std::string options =
      "event=cpu,interval=1ms,wall=5ms,alloc=16k,lock=0,holders,pinned,span=0,jfr,file=" + file;
  // Freed memory is overwritten, so that using it goes wrong at once.
  Jvm& jvm = lab.launch({.flags = {collector}, .environment = {"MALLOC_PERTURB_=165"}});
  jvm.call("Natives.load", lab.library());
  jvm.call("Requests.churn");

  const std::string periods = lab.path("periods.jfr");
  for (int done = 0; done < restarts; done += kVirtualBatch) {
    jvm.call("Natives.cycle", kVirtualBatch - 1, 20, options);
    jvm.call("Natives.cycle", 1, 200, options);
    jvm.audit();
    require_near("contexts refused", jvm.metric("contexts_refused"), 0, 0);
    require_at_most("labelled samples outside any request",
                    jvm.dump({"-e", "wall", "--label", "kind=*"}).count("Requests.bare"), 0);
    if (done < 10 * kVirtualBatch) append_to_file(periods, read_file(file));
    if (done % (2 * kVirtualBatch) == 0) jvm.call("Stage.collectGarbage");
  }
  const std::string summary = lab.jfr_summary(periods);
  for (const char* type : {"jdk.ExecutionSample", "profiler.WallClockSample", "profiler.Span", "belay.Label"})
    require_at_least(type, jfr_events(summary, {type}), 1);
  lab.note(text(restarts, " restarts"));
}

void with_g1(Lab& lab) { churn(lab, "-XX:+UseG1GC"); }
void with_zgc(Lab& lab) { churn(lab, "-XX:+UseZGC"); }

const Scenario kVirtualChurn{
    "virtual-churn",
    "Restarts every 20 ms with every event, while virtual threads in spans and scopes wait, contend and die.",
    {{"g1", with_g1, Jdks::kEvery, 21}, {"zgc", with_zgc, Jdks::kOne, 21}}};

}  // namespace
}  // namespace belay::stress
