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

class Loader {
 public:
  Loader(const Attachment& attachment, const Library& library, const Listener& listener, bool to_start)
      : attachment_(attachment), library_(library), listener_(listener), to_start_(to_start) {}

  Outcome<Greeting> load() {
    if (const auto name = library_.name_of_loaded_copy(attachment_.jvm())) return load_as(*name);
    const std::optional<std::string> name = library_.name_in_place(attachment_.jvm());
    if (!name) return load_copy();
    Outcome<Greeting> greeting = load_as(*name);
    // A security policy may deny the installed file and allow a copy. And when a file has been overwritten in
    // place, glibc knows it by its inode under every name, so only a copy reaches the new build.
    if (greeting ? !to_start_ || library_.is_build(greeting->hello.build) : !unopened_) return greeting;
    if (greeting) {
      greeting = Failure{};  // Hangs up, so that the other build does not wait for a command.
      return load_copy();
    }
    Outcome<Greeting> from_copy = load_copy();
    return from_copy ? std::move(from_copy) : std::move(greeting);
  }

 private:
  Outcome<Greeting> load_copy() {
    Outcome<LoadableLibrary> loadable = library_.copy_into(attachment_.jvm());
    if (!loadable) return loadable.error();
    Outcome<Greeting> greeting = load_as(loadable->name);
    // The JVM may yet get to the request, and another user must not be able to take the name by then.
    if (unanswered_ && !attachment_.jvm().has_exited()) loadable->copy.keep();
    return greeting;
  }

  Outcome<Greeting> load_as(const std::string& name) {
    const std::string prefix(to_start_ ? wire::kStartingClientPrefix : wire::kClientPrefix);
    const Outcome<AttachReply> reply =
        attachment_.request({"load", name, "true", prefix + listener_.path_in_jvm});
    unanswered_ = !reply;
    if (!reply) return reply.error();
    if (reply->agent_loaded()) return await_greeting();
    const std::string why(trimmed(reply->text));
    if (why.find("EnableDynamicAgentLoading") != std::string::npos) return agents_forbidden();
    unopened_ = why.find("return code") == std::string::npos;
    return Failure{
        formatted("The JVM could not load {}{}{}", library_.path(), why.empty() ? "" : ": ", why),
        "Check that the library is Belay's, and is built for the JVM's architecture and C library."};
  }

  Outcome<Greeting> await_greeting() const {
    const Deadline deadline = after(attachment_.patience());
    Descriptor socket;
    WaitResult woken = WaitResult::kReadable;
    while (woken == WaitResult::kReadable && !wire::leads_to(socket, attachment_.jvm().pid())) {
      woken =
          Clock::now() < deadline ? wait_for_input(listener_.socket.get(), deadline) : WaitResult::kTimedOut;
      socket = Descriptor(accept4(listener_.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
    }
    if (woken == WaitResult::kReadable) woken = wait_for_input(socket.get(), deadline);
    if (woken != WaitResult::kReadable) return attachment_.no_answer(woken, "profiler");

    wire::Connection connection(std::move(socket));
    const Result<wire::Message, wire::Failure> first = connection.receive(deadline);
    if (!first) return explain(attachment_, first.error());
    const auto* hello = std::get_if<wire::Hello>(&*first);
    if (hello == nullptr) return Failure{"The profiler in the JVM did not introduce itself"};
    return Greeting{std::move(connection), *hello};
  }

  const Attachment& attachment_;
  const Library& library_;
  const Listener& listener_;
  bool to_start_;
  bool unanswered_ = false;  // The last request.
  bool unopened_ = false;    // The JVM could not open the library at all.
};

}  // namespace

Outcome<Greeting> load_agent(const Attachment& attachment, const std::string& libpath, bool to_start) {
  const Outcome<Library> library = Library::find(attachment.jvm(), libpath);
  if (!library) return library.error();
  const Outcome<Listener> listener = listen_for_agent(attachment);
  if (!listener) return listener.error();
  return Loader(attachment, *library, *listener, to_start).load();
}

Failure explain(const Attachment& attachment, const wire::Failure& failure) {
  if (failure.kind == wire::Failure::Kind::kTimedOut)
    return attachment.no_answer(WaitResult::kTimedOut, "profiler");
  if (failure.kind == wire::Failure::Kind::kBroken)
    return {"Lost the connection to the profiler: " + failure.message};
  // A dying process closes its sockets a moment before it counts as dead.
  const Deadline deadline = after(std::chrono::milliseconds(500));
  while (!attachment.jvm().has_exited() && pause_before(deadline) == WaitResult::kReadable) {
  }
  if (!attachment.jvm().has_exited()) return command_failed("The profiler in the JVM closed the connection");
  return command_failed("Process exited before it could hand over a profile",
                        "A .jfr file is written as it goes, and survives this.");
}

}  // namespace belay::cli
