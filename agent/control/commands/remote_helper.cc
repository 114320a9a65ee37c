#include "agent/control/commands/remote_helper.h"

#include <cerrno>
#include <optional>

namespace belay::control {
namespace {

constexpr std::chrono::seconds kHelperPatience{3};

std::optional<wire::Grant> receive_grant(wire::Connection& connection) {
  auto message = connection.receive(after(kHelperPatience));
  auto* grant = message ? std::get_if<wire::Grant>(&*message) : nullptr;
  return grant == nullptr ? std::nullopt : std::optional(std::move(*grant));
}

class RemoteHelper final : public perf::Helper {
 public:
  explicit RemoteHelper(Descriptor socket) : connection_(std::in_place, std::move(socket)) {}

  // One that has once failed to answer is not waited for again.
  Descriptor open(const perf::Opening& opening) override {
    std::optional<wire::Grant> grant;
    if (connection_ && connection_->send(opening, after(kHelperPatience)))
      grant = receive_grant(*connection_);
    if (!grant) hang_up();
    errno = grant ? grant->error : ENOTCONN;
    return grant ? std::move(grant->file) : Descriptor();
  }

  Descriptor take_kernel_symbols() override {
    return std::exchange(gave_symbols_, true) ? Descriptor()
                                              : open({.what = perf::Opening::What::kKernelSymbols});
  }

  void hang_up() override { connection_.reset(); }

 private:
  std::optional<wire::Connection> connection_;
  bool gave_symbols_ = false;
};

}  // namespace

std::shared_ptr<perf::Helper> receive_helper(wire::Connection& command) {
  std::optional<wire::Grant> grant = receive_grant(command);
  return grant && grant->file ? std::make_shared<RemoteHelper>(std::move(grant->file)) : nullptr;
}

}  // namespace belay::control
