// The entry points for -agentpath and for attach.

#include <jvmti.h>

#include "agent/control/entry/gateway.h"
#include "agent/control/output/log.h"
#include "agent/control/survival.h"
#include "agent/control/threads.h"
#include "agent/resident/election.h"
#include "agent/wire/wire.h"

namespace belay::control {
namespace {

void refuse_client(const std::string& socket_path, const std::string& reason) {
  (void)spawn("Belay client", [socket_path, reason] {
    const Deadline deadline = after(std::chrono::seconds(10));
    auto client = wire::Connection::connect_back(socket_path);
    if (client && client->send(wire::Hello{.build = resident::join().build}, deadline) &&
        client->receive(deadline)) {
      (void)client->send(wire::Done{.status = wire::kCommandFailed, .text = reason}, deadline);
    }
  });
}

jint run_options(JavaVM* vm, const std::string& text) {
  auto verdict = resident::Verdict::kFailed;
  const Status reached = with_backend(vm, begins_afresh(text), [&](const resident::BackendTable& backend) {
    verdict = backend.execute(text.c_str(), nullptr);
  });
  if (!reached) log_error(reached.error().message);
  if (verdict == resident::Verdict::kDone) return wire::kSuccess;
  return verdict == resident::Verdict::kBadOptions ? wire::kBadOptions : wire::kCommandFailed;
}

jint attach(JavaVM* vm, const std::string& text) {
  const bool starts = text.starts_with(wire::kStartingClientPrefix);
  if (!starts && !text.starts_with(wire::kClientPrefix)) return run_options(vm, text);
  const std::string socket_path = text.substr(text.find('=') + 1);
  const Status reached = with_backend(
      vm, starts, [&](const resident::BackendTable& backend) { backend.serve(socket_path.c_str()); });
  if (!reached) refuse_client(socket_path, reached.error().message);
  return JNI_OK;
}

}  // namespace
}  // namespace belay::control

// A failure here would keep the JVM from starting, so it is only logged.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void* /*reserved*/) {
  belay::resident::join();
  belay::control::survive("the JVM's start",
                          [&] { belay::control::run_options(vm, options == nullptr ? "" : options); });
  return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void* /*reserved*/) {
  belay::resident::join();
  jint result = belay::wire::kCommandFailed;
  belay::control::survive("an attach",
                          [&] { result = belay::control::attach(vm, options == nullptr ? "" : options); });
  belay::resident::shrink_if_spare();
  return result;
}
