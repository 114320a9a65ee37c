#include "agent/cli/attach/loader.h"

#include "agent/cli/attach/library.h"
#include "agent/wire/unix_socket.h"

namespace belay::cli {
namespace {

struct Listener {
  Descriptor socket;
  std::string path_in_jvm;
  TemporaryFile file;
};

// A socket file, unlike an abstract name, crosses network namespaces. Only the JVM's user can open it.
Outcome<Listener> listen_for_agent(const Attachment& attachment) {
  FolderEntry place = beside(attachment.temporary_folder(), ".belay-" + random_name());
  Listener listener{wire::new_socket(), "/tmp/" + place.name, {}};
  const ActingAs acting(attachment.jvm().identity());
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  const bool bound = wire::at_address(bind, listener.socket,
                                      formatted("{}/{}", path_through(place.folder.get()), place.name));
  umask(mask);
  if (bound) listener.file = TemporaryFile(std::move(place));
  if (!bound || listen(listener.socket.get(), SOMAXCONN) != 0) {
    return Failure{formatted("Could not make a socket in the /tmp of process {}: {}", attachment.jvm().pid(),
                             last_error()),
                   "Give the JVM a writable /tmp with room for a file."};
  }
  return listener;
}

struct Greeting {
  AgentConnection agent;
  wire::Hello hello;
};

struct Loader {
  Outcome<Greeting> load() {
    if (const auto name = library.name_of_loaded_copy(attachment.jvm())) return load_as(*name);
    const std::optional<std::string> name = library.name_in_place(attachment.jvm());
    if (!name) return load_copy();
    Outcome<Greeting> greeting = load_as(*name);
    // A security policy may deny the installed file and allow a copy. And when a file has been overwritten in
    // place, glibc knows it by its inode under every name, so only a copy reaches the new build.
    if (greeting ? !to_start || library.is_build(greeting->hello.build) : !unopened) return greeting;
    if (greeting) {
      greeting = Failure{};  // Hangs up, so that the other build does not wait for a command.
      return load_copy();
    }
    Outcome<Greeting> from_copy = load_copy();
    return from_copy ? std::move(from_copy) : std::move(greeting);
  }

  Outcome<Greeting> load_copy() {
    Outcome<LoadableLibrary> loadable = library.copy_into(attachment.jvm());
    if (!loadable) return loadable.error();
    Outcome<Greeting> greeting = load_as(loadable->name);
    // The JVM may yet get to the request, and another user must not be able to take the name by then.
    if (unanswered && !attachment.jvm().has_exited()) loadable->copy.keep();
    if (greeting && needs_file_of_loaded_library(attachment.jvm())) loadable->copy.keep();
    return greeting;
  }

  Outcome<Greeting> load_as(const std::string& name) {
    const std::string prefix(to_start ? wire::kStartingClientPrefix : wire::kClientPrefix);
    const Outcome<AttachReply> reply =
        attachment.request({"load", name, "true", prefix + listener.path_in_jvm});
    unanswered = !reply;
    if (!reply) return reply.error();
    if (reply->agent_loaded()) return await_greeting();
    const std::string why(trimmed(reply->text));
    if (why.find("EnableDynamicAgentLoading") != std::string::npos) return agents_forbidden();
    unopened = why.find("return code") == std::string::npos;
    return Failure{formatted("The JVM could not load {}{}{}", library.path, why.empty() ? "" : ": ", why),
                   "Check that the library is Belay's, and is built for the JVM's architecture."};
  }

  Outcome<Greeting> await_greeting() const {
    const Deadline deadline = after(attachment.patience());
    Descriptor socket;
    WaitResult woken = WaitResult::kReadable;
    while (woken == WaitResult::kReadable && !wire::leads_to(socket, attachment.jvm().pid())) {
      woken =
          Clock::now() < deadline ? wait_for_input(listener.socket.get(), deadline) : WaitResult::kTimedOut;
      socket = Descriptor(accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
    }
    if (woken == WaitResult::kReadable) woken = wait_for_input(socket.get(), deadline);
    if (woken != WaitResult::kReadable) return attachment.no_answer(woken, "profiler");

    AgentConnection agent(attachment, std::move(socket), console);
    const Outcome<wire::Hello> hello = agent.receive_hello(deadline);
    if (!hello) return hello.error();
    return Greeting{std::move(agent), *hello};
  }

  const Attachment& attachment;
  const Library& library;
  const Listener& listener;
  Console& console;
  bool to_start;
  bool unanswered = false;  // The last request.
  bool unopened = false;    // The JVM could not open the library at all.
};

}  // namespace

Outcome<AgentConnection> load_agent(const Attachment& attachment, const std::string& libpath, bool to_start,
                                    Console& console) {
  const Outcome<Library> library = Library::find(attachment.jvm(), libpath);
  if (!library) return library.error();
  const Outcome<Listener> listener = listen_for_agent(attachment);
  if (!listener) return listener.error();
  Outcome<Greeting> greeting = Loader{attachment, *library, *listener, console, to_start}.load();
  if (!greeting) return greeting.error();
  const wire::Hello& hello = greeting->hello;
  if (hello.protocol != wire::kProtocolVersion) {
    return Failure{formatted("Build {} of Belay is active in the JVM, and is incompatible with this command",
                             hello.build),
                   "Stop its session with the command that came with it."};
  }
  console.log(options::LogLevel::kDebug, formatted("Build {} answered", hello.build));
  return std::move(greeting->agent);
}

}  // namespace belay::cli
