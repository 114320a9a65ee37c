#include "agent/profile/writers/claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/varint.h"
#include "agent/profile/encoding/jfr_types.h"
#include "agent/profile/writers/jfr/growing_file.h"

namespace belay::profile {
namespace {

constexpr int kMostNames = 10'000;

// The ending stays last, since it gives the format.
std::string with_infix(const std::string& name, std::string_view infix) {
  const size_t base = name.rfind('/') + 1;
  size_t dot = name.rfind('.', name.size() - (name.ends_with(".pb.gz") ? 4 : 1));
  if (dot == std::string::npos || dot <= base) dot = name.size();
  return formatted("{}.{}{}", name.substr(0, dot), infix, name.substr(dot));
}

std::string numbered(const std::string& name, int number) {
  return number == 0 ? name : with_infix(name, std::to_string(number));
}

// The new name is taken first, because a rename would replace whatever has it.
std::optional<std::string> move_aside(int folder, const std::string& name) {
  for (int number = 0; number < kMostNames; ++number) {
    std::string aside = numbered(with_infix(name, "unfinished"), number);
    if (!Descriptor(
            openat(folder, aside.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR))) {
      if (errno == EEXIST) continue;
      break;
    }
    if (renameat(folder, name.c_str(), folder, aside.c_str()) == 0) return aside;
    unlinkat(folder, aside.c_str(), 0);
    break;
  }
  return std::nullopt;
}

class Claimant {
 public:
  Claimant(int folder, const ClaimRules& rules) : folder_(folder), rules_(rules) {}

  // Why the name cannot be had; or empty, and then `claim` is complete.
  Result<std::string> take(const std::string& name, bool is_wanted, Claim& claim) const {
    claim.file = open(name, O_RDWR | O_CREAT | O_EXCL);
    if (!claim.file && errno != EEXIST) return Error{error_text(errno)};
    claim.created = static_cast<bool>(claim.file);
    if (!claim.created) {
      if (!is_wanted) return std::string("exists");
      Result<std::string> obstacle = clear_the_way(name, claim);
      if (!obstacle || !obstacle->empty()) return obstacle;
      claim.file = open(name, O_RDWR | O_CREAT);
      if (!claim.file && errno == EACCES) claim.file = open(name, O_WRONLY);
      const auto status = claim.file ? claim.file.status() : std::nullopt;
      if (!status) return Error{error_text(errno)};
      if (Status trusted = rules_.vet(*status); !trusted) return trusted.error();
    }
    claim.name = name;
    return std::string(mark_in_use(claim.file.get()) && claim.file.is_at(folder_, name) ? "" : "is in use");
  }

 private:
  Descriptor open(const std::string& name, int flags) const {
    return Descriptor(openat(folder_, name.c_str(),
                             flags | rules_.open_flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, rules_.mode));
  }

  // What cannot be read is left for the opening to judge.
  Result<std::string> clear_the_way(const std::string& name, Claim& claim) const {
    const Descriptor file = open(name, O_RDONLY);
    const auto status = file ? file.status() : std::nullopt;
    if (!status) return std::string();
    if (Status trusted = rules_.vet(*status); !trusted) return trusted.error();
    if (flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::string("is in use");
    if (!rules_.replaces && status->st_size > 0) return std::string("exists");
    if (!is_unfinished_recording(file)) return std::string();
    const auto aside = file.is_at(folder_, name) ? move_aside(folder_, name) : std::nullopt;
    if (!aside) return std::string("holds an unfinished recording");
    claim.notes.push_back(formatted("{} held an unfinished recording, which is now {}", name, *aside));
    claim.created = true;
    return std::string();
  }

  int folder_;
  const ClaimRules& rules_;
};

}  // namespace

Result<Claim> claim_file(int folder, const std::string& name, const ClaimRules& rules) {
  Claim claim;
  std::string first_obstacle;
  for (int number = 0; number < kMostNames; ++number) {
    const Result<std::string> obstacle =
        Claimant(folder, rules).take(numbered(name, number), number == 0, claim);
    if (!obstacle && number == 0) return obstacle.error();
    if (!obstacle)
      return Error{formatted("it {}, and no file can be made beside it: {}", first_obstacle,
                             obstacle.error().message)};
    if (number == 0) first_obstacle = *obstacle;
    if (!obstacle->empty()) continue;
    if (number != 0)
      claim.notes.push_back(formatted("{} {}, so this profile goes to {}", name, first_obstacle, claim.name));
    return claim;
  }
  return Error{formatted("it {}, and all the names beside it are taken", first_obstacle)};
}

bool mark_in_use(int descriptor) { return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }
void mark_unused(int descriptor) { flock(descriptor, LOCK_UN); }

// The JDK marks the chunk that it is writing, and other writers leave its size wrong until they close it.
bool is_unfinished_recording(const Descriptor& file) {
  using jfr::kMagic;
  constexpr size_t kSizeAt = 8;
  constexpr size_t kStateAt = 64;
  const auto status = file.status();
  if (!status || file.read_at(0, kMagic.size()) != kMagic) return false;
  const auto size = static_cast<uint64_t>(status->st_size);
  for (uint64_t chunk = 0; chunk != size;) {
    const std::string header = file.read_at(chunk, jfr::kHeaderBytes);
    if (header.size() != jfr::kHeaderBytes || !header.starts_with(kMagic) || header[kStateAt] != 0)
      return true;
    const uint64_t chunk_size = ByteCursor(header.substr(kSizeAt)).big_endian(sizeof(uint64_t));
    if (chunk_size < jfr::kHeaderBytes || chunk_size > size - chunk) return true;
    chunk += chunk_size;
  }
  return jfr::GrowingFile::has_spare_room(file, size);
}

}  // namespace belay::profile
