// The HTML report in real browsers. The checks are in testdata/report, a script for each page.

#include <gtest/gtest.h>
#include <unistd.h>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/test_requests.h"
#include "agent/profile/views/selection.h"

namespace belay::profile::test {
namespace {

using record::Event;
using Frames = std::vector<std::string>;

// Each event has a site that is not its top frame.
Profile service() {
  Profile profile;
  profile.info() = example_info();
  profile.info().events = {};
  const ThreadId main = profile.name_thread(100, 1, "main", true);
  const ThreadId first = profile.name_thread(101, 2, "http-8080-exec-1", true);
  const ThreadId second = profile.name_thread(102, 3, "http-8080-exec-12", true);
  const auto add = [&](Sample sample, uint64_t ticks, Frames frames, const Frames& top = {},
                       std::string_view type = "") {
    frames.insert(frames.begin(), "java/lang/Thread.run:1");
    frames.insert(frames.end(), top.begin(), top.end());
    sample.stack = stack_of(profile, frames);
    sample.class_name = profile.intern(type);
    sample.time = kStart + kMillisecond;
    if (sample.count == 1 && traits_of(metric_of(sample.event)).is_timer()) sample.count = ticks;
    sample.weight = ticks * 10 * kMillisecond;
    profile.add(sample);
  };
  const Frames park = {"java/util/concurrent/locks/LockSupport.park:2", "jdk/internal/misc/Unsafe.park"};
  const Frames await = {"java/util/concurrent/locks/AbstractQueuedSynchronizer$ConditionObject.await:3",
                        "java/util/concurrent/ForkJoinPool.managedBlock:4",
                        "java/util/concurrent/ForkJoinPool.unmanagedBlock:5", park[0], park[1]};
  const Frames sleep = {"java/lang/Thread.sleep:6", "java/lang/Thread.sleep0"};
  const std::string take = "java/util/concurrent/LinkedBlockingQueue.take:7";
  const std::string lock = "java/util/concurrent/locks/ReentrantLock$NonfairSync";

  add({.thread = first}, 40, {"a/Shop.buy:10", "a/Cache.putAll:20"});
  add({.thread = second}, 10, {"a/Shop.buy:11", "a/Cache.put:30"});
  add({.thread = second}, 20, {"a/Shop.buy:12", "a/Shop.audit:40"}, Frames(3, "a/Cache.put:31"));
  add({.thread = first}, 10, {"a/Shop$$Lambda$1.0x0000000801.run"});
  add({.thread = first}, 10, {"a/Shop$$Lambda$2.0x0000000802.run"});
  const Function note{.name = profile.intern("[anywhere in compiled Shop.hot]"), .origin = Origin::kStub};
  const FrameId anywhere = profile.intern(Frame{.function = profile.intern(note)});
  profile.add({.stack = profile.intern(StackNode{stack_of(profile, {"a/Shop.hot:50"}), anywhere}),
               .thread = main,
               .count = 10,
               .weight = 100 * kMillisecond});

  const Sample asleep{.event = Event::kWall, .state = record::ThreadState::kSleeping};
  add(asleep, 40, {"a/Shop.drain:60", take}, await);
  add(asleep, 30, {"a/Shop.retry:70"}, sleep);
  add(asleep, 20, {take}, await);
  // As from a recording with a finer interval: the most samples, and the least time.
  add({.event = Event::kWall, .count = 500}, 10, {"a/Shop.retry:71", "java/util/HashMap.get:8"});

  add({.event = Event::kAlloc}, 6, {"a/Shop.buy:11", "a/Cache.put:32"}, {}, "[B");
  add({.event = Event::kAlloc}, 1, {"a/Shop.buy:13"}, {}, "a/Shop$$Lambda$1.0x0000000801");
  add({.event = Event::kAlloc}, 1, {"a/Shop.buy:13"}, {}, "a/Shop$$Lambda$2.0x0000000802");
  add({.event = Event::kPark}, 5, {"a/Orders.find:80", "com/zaxxer/hikari/pool/HikariPool.getConnection:9"},
      park, "com/zaxxer/hikari/pool/HikariPool");
  add({.event = Event::kPark}, 2, {"a/Shop.buy:14"}, park, lock);
  add({.event = Event::kPark}, 1, {"a/Shop.drain:61"}, await, lock);
  add({.event = Event::kHolder}, 3, {"a/Shop.audit:40", "a/Cache.put:33", "java/util/HashMap.put"}, {}, lock);
  add({.event = Event::kHolder}, 1, {"a/Shop.audit:41"}, sleep, "a/Stock");
  add({.event = Event::kPinned}, 4, {"a/Shop.retry:70"}, sleep, "synchronized");
  add({.event = Event::kPinned}, 1, {"a/Shop.buy:14"}, park, "native frame");
  return profile;
}

// One method has 100,000 callees, and a stack of 2,000 frames that ends in a long name, of every frame type.
Profile wide_and_deep() {
  Profile profile;
  for (int i = 0; i < 100'000; ++i)
    profile.add({.stack = stack_of(profile, {"a/App.main", formatted("a/Wide.m{:05}", i)})});
  Frames frames(2001, "a/Deep.descend");
  frames.front() = "a/App.main";
  frames.back() = "com/example/shop/Generated" + std::string(200, 'x') + ".run";
  const StackNode top = profile.stacks()[stack_of(profile, frames)];
  for (uint32_t type = 0; type < kFrameSuffixes.size(); ++type) {
    if (static_cast<FrameType>(type) == FrameType::kKernel) continue;  // It has another name.
    const Frame frame{.function = profile.frames()[top.frame].function, .type = static_cast<FrameType>(type)};
    profile.add({.stack = profile.intern(StackNode{top.caller, profile.intern(frame)}),
                 .count = type == 0 ? 80'000U : 20'000U});
  }
  return profile;
}

// The page that the command makes of example() as a.jfr, and of a variant as b.jfr. That is a little longer,
// allocates nothing, and does not say what was live.
std::string page_from_command(std::string_view arguments) {
  Profile variant = example();
  variant.info().duration_ns += kMillisecond;
  variant.clear_event(Event::kAlloc);
  variant.clear_event(Event::kLive);
  variant.quality().note("A recording that was never closed does not say which objects were live.");
  const Directory directory;
  directory.write("a.jfr", written(example(), {.format = Format::kJfr}));
  directory.write("b.jfr", written(variant, {.format = Format::kJfr}));
  const std::string command =
      formatted("cd '{}' && '{}' {} -f out.html 2>err", directory.path(), BELAY_COMMAND, arguments);
  EXPECT_EQ(std::system(command.c_str()), 0) << contents_of(directory.path() + "/err");
  return contents_of(directory.path() + "/out.html");
}

struct Page {
  std::string name;  // Of its script.
  std::string html;
  std::string given;  // Members of the script's `given`.
};

Page agreement_page() {
  const Profile profile = service();
  std::string summaries;
  for (const Metric metric : profile.metrics())
    summaries += formatted("{}: `{}`,", name_of(metric), written(profile, {.event = metric}));
  return {"agreement", written(profile, {.format = Format::kFlameGraph, .threads = true}),
          formatted("json: {}, summaries: {{{}}}", written(profile, {.format = Format::kJson}), summaries)};
}

std::vector<Page> pages() {
  Profile spans = requests();
  Request{spans, 0, 50}.end(kHostile, 200);
  const Format html = Format::kFlameGraph;
  return {{"controls", written(example(), {.format = html, .title = "</script><b>\xf0\x9f\x98\x80"})},
          agreement_page(),
          {"spans", written(*select(spans, {.slower_than_ns = 200 * kMillisecond}), {.format = html})},
          {"comparison", page_from_command("diff a.jfr b.jfr")},
          {"excluded", page_from_command("convert b.jfr -o tree -X a/App.main")},
          {"large", written(wide_and_deep(), {.format = html, .tree = true})}};
}

// Joined into one module, the scripts need no imports.
std::string script_of(const std::string& name) {
  const std::string whole = contents_of(BELAY_TESTDATA "/report/" + name + ".js");
  std::string script;
  for (std::string_view rest = whole; !rest.empty();) {
    const std::string_view line = take_until(rest, "\n");
    if (!line.starts_with("import ")) script += formatted("{}\n", line);
  }
  return script;
}

// Each page goes on to the next, so one launch of the browser serves all.
class ReportTest : public testing::Test {
 protected:
  static bool installed(const std::string& program) {
    return std::system(("command -v " + program + " >/dev/null").c_str()) == 0;
  }

  void check_in(const std::string& browser) const {
    static const std::vector<Page> all = pages();
    for (size_t i = 0; i < all.size(); ++i) {
      const std::string next = i + 1 < all.size() ? all[i + 1].name + ".html" : "";
      directory.write(
          all[i].name + ".html",
          formatted("{}<script type=module>const given = {{name: '{}', next: '{}', {}}};\n{}{}</script>",
                    all[i].html, all[i].name, next, all[i].given, script_of("driver"),
                    script_of(all[i].name)));
    }
    const std::string command = formatted(
        "cd '{}' && : >log && {{ HOME=$PWD TMPDIR=$PWD timeout -k 5 120 {} \"file://$PWD/{}.html\" >log 2>&1 "
        "& }} && "
        "while kill -0 $! && ! grep -q '<<DONE {}>>' log; do sleep 0.1; done; kill $!; wait",
        directory.path(), browser, all.front().name, all.back().name);
    ASSERT_EQ(std::system(command.c_str()), 0);

    const std::string log = contents_of(directory.path() + "/log");
    for (const Page& page : all)
      ASSERT_NE(log.find("<<DONE " + page.name), kNowhere) << page.name << "\n" << log;
    for (std::string_view rest = log; !rest.empty();) {
      take_until(rest, "<<");
      const std::string_view line = take_until(rest, ">>");
      EXPECT_FALSE(line.starts_with("FAIL")) << line;
      if (line.starts_with("PASS")) std::printf("%s\n", std::string(line).c_str());
    }
  }

  Directory directory;
};

// Neither browser may look up a name, since both would call their makers.
TEST_F(ReportTest, InChromium) {
  if (!installed("chromium")) GTEST_SKIP() << "chromium is not installed";
  check_in(std::string("chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
                       "--disable-background-networking --disable-component-update "
                       "'--host-resolver-rules=MAP * ~NOTFOUND' --no-proxy-server --user-data-dir=browser "
                       "--enable-logging=stderr --window-size=800,800") +
           (geteuid() == 0 ? " --no-sandbox" : ""));
}

TEST_F(ReportTest, InFirefox) {
  const std::string firefox = installed("firefox-esr") ? "firefox-esr" : "firefox";
  if (!installed(firefox)) GTEST_SKIP() << "firefox is not installed";
  directory.write("user.js", R"(
      user_pref("devtools.console.stdout.content", true);
      user_pref("network.dns.disabled", true);
      user_pref("network.proxy.type", 0);
      user_pref("network.trr.mode", 5);
      user_pref("network.captive-portal-service.enabled", false);
      user_pref("network.connectivity-service.enabled", false);
      user_pref("datareporting.policy.dataSubmissionEnabled", false);
      user_pref("browser.aboutwelcome.enabled", false);
      user_pref("browser.preonboarding.enabled", false);
      user_pref("focusmanager.testmode", true);)");
  check_in(firefox + " --headless --no-remote --profile . --width 800 --height 800");
}

}  // namespace
}  // namespace belay::profile::test
