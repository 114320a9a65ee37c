#include <unistd.h>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void collect_to_files(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  jvm.call("Cpu.simmer");
  const Outcome page = jvm.try_belay({"-d", "300ms", "-f", "a, é 100%%.HTML", "--title", "a,b"});
  require(page.status == 0 && page.out.empty(), "collect exited with ", page.status, ": ", page.all());
  require(page.err.starts_with("Profiling for 0.3 seconds\n") && page.err.ends_with("Done\n"), "stderr is ",
          page.err);
  require_mention("the page", read_file(lab.path("a, é 100%.HTML")), "\"a,b\"");

  const std::string asprof = lab.command().substr(0, lab.command().rfind('/')) + "/asprof";
  require_mention("asprof's output", lab.output_of({asprof, "-d", "0.1", jvm.pid()}),
                  "--- Execution profile ---");

  const std::string line = shell_line({lab.command(), "-d", "0.3", "-f", "%p.jfr", jvm.pid()});
  require_mention("the terminal", lab.output_of({find_program("script"), "-qec", line, "/dev/null"}),
                  "1 s left");
  require(read_file(lab.path(jvm.pid() + ".jfr")).starts_with("FLR"), "the recording is not JFR");
}

void by_name(Lab& lab) {
  lab.only_for_belay();
  // Other JVMs on the machine may be named Stage. Without hsperfdata, a launcher that is not java is the
  // name.
  const std::string name = text("named-", getpid());
  const Launch named{.flags = {"-XX:-UsePerfData"}, .java = lab.path(name)};
  require(symlink((lab.jdk().home + "/bin/java").c_str(), named.java.c_str()) == 0, "cannot make ",
          named.java);
  Jvm& first = lab.launch(named);
  require_mention("ps", line_with(lab.belay({"ps"}), name), first.pid());
  lab.belay({"start", name});
  require(first.profiling(), "the name did not reach its JVM");

  Jvm& second = lab.launch(named);
  const Outcome ambiguous = lab.run({lab.command(), "stop", name});
  require(ambiguous.status == 1 && first.profiling(), "one of two JVMs with the same name was chosen");
  require_mention("the refusal", ambiguous.err, second.pid());
}

void pass_through(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  require_mention("jcmd", lab.belay({"jcmd", jvm.pid(), "VM.flags", "-all"}), "MaxHeapSize");
  require_mention("threaddump", lab.belay({"threaddump", jvm.pid()}), "Stage.main");
  lab.belay({"load", jvm.pid(), lab.asset("naive_agent.so")});
  require(lab.run({lab.command(), "load", jvm.pid(), lab.path("missing.so")}).status == 200,
          "a failed load passed");
  require(lab.run({lab.command(), "jcmd", jvm.pid(), "No.such"}).status == 200, "an unknown jcmd passed");
  require_mention("load's usage", jvm.try_belay({"load"}).err, "belay load TARGET LIBRARY");
  require(!contains(jvm.output(), "Stage.main"), "the thread dump went to the JVM's output");
}

void convert_files(Lab& lab) {
  lab.only_for_belay();
  write_file(lab.path("a.collapsed"), "main;org/h2/A.run 3\nmain;B.run 1\n");
  write_file(lab.path("b.collapsed"), "main;org/h2/A.run 4\n");
  const std::string merged =
      lab.belay({"convert", "-o", "collapsed", "-I", "org.h2.*", "a.collapsed", "b.collapsed"});
  require(merged == "main;org/h2/A.run 7\n", "merged to ", merged);
  require_mention("the comparison", lab.belay({"diff", "a.collapsed", "b.collapsed"}), "B.run");

  write_file(lab.path("old.html"), "precious");
  require(lab.run({lab.command(), "convert", "-f", "old.html", "missing.jfr"}).status == 200,
          "read a missing file");
  require(read_file(lab.path("old.html")) == "precious", "a failed conversion destroyed its output");
  require_mention("the refusal", lab.run({lab.command(), "convert", "a.collapsed", "out.html"}).err, "-f");
  require_mention("the refusal", lab.run({lab.command(), "convert", "a.collapsed", "-f", "a.collapsed"}).err,
                  "both");
}

const Scenario kCommandLine{"command-line",
                            "The command does what was typed.",
                            {{"collect", collect_to_files},
                             {"by-name", by_name},
                             {"pass-through", pass_through, Jdks::kEvery},
                             {"convert", convert_files}}};

}  // namespace
}  // namespace belay::stress
