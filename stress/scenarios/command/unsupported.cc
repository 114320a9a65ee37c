#include <elf.h>

#include <cstddef>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void require_diagnosis(Jvm& jvm, const Words& flags, std::string_view cause) {
  const Outcome outcome = jvm.try_belay(Words{"doctor"} + flags);
  require(outcome.status == 1, "doctor exited with ", outcome.status, ": ", outcome.all());
  require_mention("the report", line_with(outcome.out, cause), "FAIL");
}

// Runs each start with a new file and with one that exists. `start` gives what the user is told.
template <typename Start>
void require_traceless_refusal(Lab& lab, std::string_view cause, Start start) {
  const std::string folder = make_directory(lab.path("profiles"));
  const std::string earlier = folder + "/earlier.jfr";
  write_file(earlier, "an earlier profile");
  for (const std::string& file : {folder + "/new.jfr", earlier}) {
    require_mention("the refusal", start(file), cause);
    require(files_in(folder) == Words{earlier}, "the refusal left ", join(files_in(folder), " "));
    require(read_file(earlier) == "an earlier profile", "the refusal changed ", earlier);
  }
}

void require_command_refused(Lab& lab, Jvm& jvm, const Words& flags, std::string_view cause) {
  const auto refusal = [&](const Words& words) {
    const Outcome outcome = jvm.try_belay(words + flags);
    require(outcome.status != 0, "the command succeeded: ", outcome.all());
    return outcome.err;
  };
  require_traceless_refusal(lab, cause,
                            [&](const std::string& file) { return refusal({"start", "-f", file}); });
  require_traceless_refusal(lab, cause,
                            [&](const std::string& file) { return refusal({"-d", "1", "-f", file}); });
  require_traceless_refusal(lab, cause, [&](const std::string& file) {
    return refusal({"start", "--loop", "1s", "-f", file + "-%n.jfr"});
  });
  jvm.call("Stage.collectGarbage");
  jvm.exit();
}

// A JVM that is restarted after a crash finds its last recording unfinished.
void require_launch_refused(Lab& lab, const std::string& disguise, std::string_view cause) {
  const auto launch = [&](const std::string& file) {
    Jvm& jvm = lab.launch({.flags = {disguise, lab.agentpath("start,file=" + file)}});
    jvm.call("Stage.collectGarbage");
    if (lab.jdk().version > 8)
      require_mention("the handler", line_with(jvm.jcmd({"VM.info"}), "SIGSEGV:"), "libjvm.so");
    return jvm.exit().all();
  };
  require_traceless_refusal(lab, cause, launch);
  const std::string unfinished("FLR\0cut short", 13);
  write_file(lab.path("crashed.jfr"), unfinished);
  launch(lab.path("crashed.jfr"));
  require(read_if_present(lab.path("crashed.jfr")) == unfinished,
          "the refusal moved an unfinished recording");
}

std::string disguise_as(Lab& lab, std::string_view kind, std::string_view library_name = "other_jvm.so") {
  lab.only_for_belay();
  return text("-agentpath:", copy_path(lab.asset("other_jvm.so"), lab.path(library_name)), "=", kind);
}

void missing_row(Lab& lab) {
  const std::string_view cause = "its tables lack nmethod::_scopes_pcs_offset";
  const std::string disguise = disguise_as(lab, "renamed-row");
  Jvm& jvm = lab.launch({.flags = {disguise}});
  require_diagnosis(jvm, {}, cause);
  require(!contains(read_file(jvm.proc("maps")), "libbelay"), "doctor loaded the library");
  require_command_refused(lab, jvm, {}, cause);
  require_launch_refused(lab, disguise, cause);
}

void false_row(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = {disguise_as(lab, "false-row")}});
  require_command_refused(lab, jvm, {}, "misread a known stack");
}

// A stand-in: it has a library by the name of OpenJ9's, which implements the JavaVM and exports no tables.
void openj9(Lab& lab) {
  const std::string disguise = disguise_as(lab, "no-tables", "libj9vm29.so");
  Jvm& jvm = lab.launch({.flags = {disguise}});
  require_diagnosis(jvm, {}, "is OpenJ9");
  require_command_refused(lab, jvm, {}, "is OpenJ9");
  require_launch_refused(lab, disguise, "not a HotSpot JVM");
}

void wrong_processor(Lab& lab) {
  lab.only_for_belay();
  std::string bytes = read_file(lab.library());
  char& machine = bytes[offsetof(Elf64_Ehdr, e_machine)];
  const bool is_x86 = machine == EM_X86_64;
  machine = static_cast<char>(is_x86 ? EM_AARCH64 : EM_X86_64);
  write_file(lab.path("other.so"), bytes);

  Jvm& jvm = lab.launch();
  const Words flags{"--libpath", lab.path("other.so")};
  const std::string cause = text("is built for ", is_x86 ? "arm64" : "x86-64", ", and process ", jvm.pid(),
                                 " runs on ", is_x86 ? "x86-64" : "arm64");
  require_diagnosis(jvm, flags, cause);
  const Outcome run =
      lab.run(Words{lab.command(), "run"} + flags + Words{"--", lab.jdk().home + "/bin/java", "-version"});
  require(run.status != 0 && contains(run.err, "is built for"), "belay run said: ", run.all());
  jvm.require_cpu_profile();
  require_command_refused(lab, jvm, flags, cause);
}

const Scenario kUnsupported{
    "unsupported",
    "An unknown JVM, OpenJ9 and a library for another processor are refused by cause, and no file changes.",
    {{"missing-row", missing_row},
     {"false-row", false_row},
     {"openj9", openj9},
     {"wrong-processor", wrong_processor}}};

}  // namespace
}  // namespace belay::stress
