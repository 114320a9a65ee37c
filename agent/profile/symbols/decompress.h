#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace belay::profile {

// Empty unless the stream is whole, its checksum is right, and it holds exactly `size` bytes.
std::string decompress_zlib(std::string_view stream, size_t size);
// The same, for at most `most` bytes. Meanwhile it takes as much memory again.
std::string decompress_xz(std::string_view stream, size_t most);

}  // namespace belay::profile
