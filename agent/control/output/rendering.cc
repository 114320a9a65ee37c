#include "agent/control/output/rendering.h"

#include "agent/control/shared_state.h"
#include "agent/profile/writers/output.h"

namespace belay::control {
namespace {

constexpr size_t kLargeProfile = size_t{1} << 20;

struct Loan {
  explicit Loan(profile::Profile lent) : profile(std::move(lent)) { ++shared_state().profiles_on_loan; }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { --shared_state().profiles_on_loan; }

  const profile::Profile profile;
};

}  // namespace

std::shared_ptr<const profile::Profile> lend(profile::Profile profile) {
  const auto loan = std::make_shared<Loan>(std::move(profile));
  return {loan, &loan->profile};
}

Result<Rendered> render(profile::Profile profile, OutputSettings output, bool busy,
                        std::vector<profile::FilePart> jdk_chunks) {
  output.beside_jdk = output.format == Format::kJfr && !jdk_chunks.empty();
  if (!output.beside_jdk) jdk_chunks.clear();
  auto spool = std::make_shared<Spool>();
  const bool later = output.beside_jdk || (busy && profile.bytes() > kLargeProfile);
  auto notes =
      later ? profile::check_output(profile, output) : profile::write_profile(profile, output, *spool);
  if (!notes) return notes.error();
  if (later || spool->deferred()) {
    spool->defer([lent = lend(std::move(profile)), output,
                  chunks = std::move(jdk_chunks)](profile::ByteSink& sink) -> Status {
      const auto written = profile::write_profile(*lent, output, sink);
      if (!written) return written.error();
      for (const profile::FilePart& chunk : chunks) {
        const bool copied = chunk.read([&](std::string_view bytes) {
          sink.write(bytes);
          return !sink.failed();
        });
        if (!copied && !sink.failed()) return Error{"The JDK's recording can no longer be read"};
      }
      return sink.flush();
    });
  }
  return Rendered{std::move(spool), *std::move(notes)};
}

}  // namespace belay::control
