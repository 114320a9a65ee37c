#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct libdeflate_compressor;

namespace belay::profile {

// Fast compression, in about 200 KB of memory that comes from operator new.
class Gzip {
 public:
  Gzip();

  // One gzip member. Members can be concatenated.
  std::string compress(std::string_view bytes);
  // Nothing unless the member is whole, its checksum is right, and it holds exactly `size` bytes.
  static std::optional<std::string> decompress(std::string_view member, size_t size);

 private:
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor_;
};

}  // namespace belay::profile
