#include <cmath>
#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// workloads/support/Receiver.java, in a JVM of its own. Every push here is told to go to it.
class Receiver {
 public:
  explicit Receiver(Lab& lab) : lab_(lab), jvm_(lab.launch()) { lab.only_for_belay(); }

  void start() { url_ = "http://127.0.0.1:" + jvm_.call("Receiver.start"); }
  void start_with_tls(const std::string& keys, const std::string& password) {
    url_ = "https://127.0.0.1:" + jvm_.call("Receiver.startWithTls", keys, password);
  }
  void answer(int status, int accepted_first = 0, int retry_after = 0) {
    jvm_.call("Receiver.answer", accepted_first, status, retry_after);
  }
  double total() { return number(jvm_.call("Receiver.total")); }
  std::string journal() { return jvm_.call("Receiver.journal"); }
  void await(std::string_view part) {
    wait_until(text("a request with ", part), [&] { return contains(journal(), part); });
  }
  // Its threads would keep the JVM alive.
  void stop() { jvm_.call("Receiver.stop"); }

  Process& push(const Words& words, const Words& environment = {}) {
    return lab_.spawn(
        {.words = Words{lab_.command(), "push", "--endpoint", url_, "--state", lab_.path("state")} + words,
         .environment = environment + Words{"no_proxy=*"}});
  }

 private:
  Lab& lab_;
  Jvm& jvm_;
  std::string url_;
};

void require_success(const Outcome& pushed) {
  require(pushed.status == 0, "push ended with ", pushed.status, ": ", pushed.err);
}

// Nanoseconds waited, as the JDK reads them.
double waited_in(Lab& lab, const Words& files) {
  double total = 0;
  for (const std::string& file : files) {
    const std::string json =
        lab.output_of(lab.jfr_tool() + Words{"print", "--json", "--stack-depth", "0", "--events",
                                             "jdk.ThreadPark,jdk.JavaMonitorEnter", file});
    for (const std::string& line : split(json, '\n')) {
      if (contains(line, "\"duration\": \"PT")) total += std::round(1e9 * number_after(line, "\"PT"));
    }
  }
  return total;
}

std::string record_one_file(Lab& lab) {
  const std::string folder = make_directory(lab.path("files"));
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "--lock", "0", "-f", folder + "/one.jfr"});
  jvm.park(100);
  jvm.belay({"stop"});
  return folder;
}

// Two JVMs, of which one is killed; a push that is ended, and one that is killed during an outage.
void folder(Lab& lab) {
  Receiver receiver(lab);
  receiver.start();
  const std::string files = make_directory(lab.path("files"));
  Jvm& looping = lab.launch();
  Jvm& doomed = lab.launch();
  looping.belay({"start", "--lock", "0", "--loop", "1s", "-f", files + "/%p-%n.jfr"});
  doomed.belay({"start", "--lock", "0", "-f", files + "/killed.jfr"});
  doomed.park(100);
  doomed.belay({"dump"});

  Process& first = receiver.push({files});
  wait_until("a file to arrive", [&] { return looping.park(200) > 0 && receiver.total() > 0; });
  require_mention("a second push's error", receiver.push({files}).wait().err, "Another belay push");
  first.signal(SIGTERM);
  require_success(first.wait());
  require(!contains(first.so_far().err, "killed.jfr"), "an open file was sent");

  receiver.answer(0);
  Process& second = receiver.push({files});
  wait_until("a failed attempt",
             [&] { return looping.park(200) > 0 && contains(second.so_far().err, "Trying again"); });
  second.kill();
  doomed.kill();
  looping.belay({"stop"});

  receiver.answer(429, 0, 2);
  Process& third = receiver.push({"--once", files});
  receiver.await("\n429 ");
  receiver.answer(200);
  require_success(third.wait());
  require(!contains(receiver.journal(), "EARLY"), "push did not heed Retry-After");
  lab.note(text(receiver.total() / 1e6, " ms in ", files_in(files).size(), " files"));
  require_near("nanoseconds received", receiver.total(), waited_in(lab, files_in(files)), 0);
  receiver.stop();
}

// All of the first run falls in an outage. With --full, that outlasts the lease.
void running_jvm(Lab& lab) {
  Receiver receiver(lab);
  receiver.start();
  receiver.answer(404);
  Jvm& jvm = lab.launch();
  Process& first = receiver.push({"-e", "lock", "--lock", "0", jvm.pid()});
  wait_until("push's session", [&] { return contains(jvm.belay({"status"}), "lock"); });
  const double began = now();
  jvm.park(1000 * lab.duration(0.3, 70));
  const double elapsed = now() - began;
  first.signal(SIGINT);
  require(first.wait().status != 0, "push hid that the receiver refused it");
  const double spooled = waited_in(lab, files_in(lab.path("state/spool")));
  require_at_least("seconds of waits in the spool", spooled / 1e9, elapsed / 2);

  receiver.answer(200);
  Process& second = receiver.push({"-e", "cpu", "--service", "second", jvm.pid()});
  wait_until("the spool to be sent", [&] { return files_in(lab.path("state/spool")).empty(); });
  require_near("nanoseconds received", receiver.total(), spooled, 0);
  jvm.call("Split.run", 1);
  jvm.exit();
  require_success(second.wait());
  require(receiver.total() > spooled, "the exiting JVM's last profile did not arrive");
  receiver.stop();
}

void pyroscope(Lab& lab) {
  Receiver receiver(lab);
  receiver.start();
  const std::string files = record_one_file(lab);
  require_success(receiver
                      .push({"--once", "--protocol", "pyroscope", files},
                            {"OTEL_SERVICE_NAME=my shop", "OTEL_RESOURCE_ATTRIBUTES=k8s.pod.name=a&b%2Cc"})
                      .wait());
  for (const char* part : {"/ingest?name=my_shop{", ",k8s_pod_name=a&b_c,", "format=pprof"})
    require_mention("the request", receiver.journal(), part);
  require_near("nanoseconds received", receiver.total(), waited_in(lab, files_in(files)), 0);
  receiver.stop();
}

// As Kubernetes ends a pod: first the JVM, and its sidecar at once after it.
void sidecar(Lab& lab) {
  Receiver receiver(lab);
  receiver.start();
  const std::string files = make_directory(lab.path("files"));
  Process& push = receiver.push({files});
  Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,lock=0,file=" + files + "/last.jfr")}});
  wait_until("push to see the file",
             [&] { return jvm.park(100) > 0 && !files_in(lab.path("state/positions")).empty(); });
  jvm.exit();
  push.signal(SIGTERM);
  require_success(push.wait());
  require_near("nanoseconds received", receiver.total(), waited_in(lab, files_in(files)), 0);
  receiver.stop();
}

void credentials(Lab& lab) {
  Receiver receiver(lab);
  const std::string keytool = lab.jdk().home + "/bin/keytool";
  const Words store = {
      "-keystore", lab.path("keys.p12"), "-storetype", "PKCS12", "-storepass", "unused", "-alias", "lab"};
  lab.output_of(
      Words{keytool, "-genkeypair", "-keyalg", "EC", "-dname", "CN=lab", "-ext", "san=ip:127.0.0.1"} + store);
  lab.output_of(Words{keytool, "-exportcert", "-rfc", "-file", lab.path("lab.pem")} + store);
  receiver.start_with_tls(lab.path("keys.p12"), "unused");
  const std::string files = record_one_file(lab);
  write_file(lab.path("push.env"),
             "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20s3cret\r\nOTEL_SERVICE_NAME=shop\r\n");
  const Words words = {"--once", "-L", "debug", "--config", lab.path("push.env"), files};

  Process& distrustful = receiver.push(words);
  wait_until("a failed attempt",
             [&] { return contains(distrustful.so_far().err, "Trying again") || !distrustful.running(); });
  require_mention("push's error", distrustful.kill().err, "certificate");
  require(receiver.journal().empty(), "push trusted an unknown certificate");

  receiver.answer(503);
  Process& trusting = receiver.push(words, {"OTEL_EXPORTER_OTLP_CERTIFICATE=" + lab.path("lab.pem")});
  receiver.await("503 ");
  receiver.answer(200);
  const Outcome pushed = trusting.wait();
  require_success(pushed);
  for (const char* part : {"Bearer s3cret", "service.name=shop"})
    require_mention("the request", receiver.journal(), part);
  require_mention("the log", pushed.err, "not now");
  require(!contains(pushed.all(), "s3cret"), "the log shows the token: ", pushed.all());
  receiver.stop();
}

const Scenario kPush{"push",
                     "A mock receiver gets what the files hold, exactly, through outages and restarts.",
                     {{"folder", folder},
                      {"jvm", running_jvm},
                      {"sidecar", sidecar},
                      {"pyroscope", pyroscope},
                      {"credentials", credentials}}};

}  // namespace
}  // namespace belay::stress
