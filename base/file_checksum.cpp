#include "camfgp/base/file_checksum.h"

#include <sys/stat.h>

#include <array>
#include <fstream>

#include "camfgp/base/checksum.h"

namespace camfgp {

std::uint64_t compute_file_checksum(std::span<const Path> files) {
  Checksum checksum;
  std::array<char, 1 << 16> block;  // stored checksums depend on the block size
  for (const Path& file : files) {
    std::ifstream stream(file, std::ios::binary);
    while (stream.good())
      checksum.update({block.data(), static_cast<std::size_t>(stream.read(block.data(), block.size()).gcount())});
    if (!stream.eof()) return kUnreadableChecksum;
  }
  return checksum.value;
}

std::uint64_t compute_file_signature(std::span<const Path> files) {
  Random signature(0);
  for (const Path& file : files) {
    struct stat file_status{};
    stat(file.c_str(), &file_status);
    // A program can reset the modification time (mtime), but not the status change time (ctime).
    signature = signature.derive_stream(file_status.st_ino)
                    .derive_stream(file_status.st_size)
                    .derive_stream(file_status.st_ctim.tv_sec)
                    .derive_stream(file_status.st_ctim.tv_nsec);
  }
  return signature.next_bits();
}

}  // namespace camfgp
