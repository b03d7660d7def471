#include "camfgp/data/io/common/mapped_file.h"

#include "data/file_helpers.h"

namespace camfgp {
namespace {

TEST_CASE("a file that is truncated while it is read gives an error, and no signal") {
  const TemporaryDirectory directory;
  const std::string content(1 << 20, 'a');
  const auto count_characters = [](const MappedFile& source) { return std::ranges::count(source.get_bytes(), 'a'); };
  // The second size ends in the last page, which raises no signal.
  for (const std::size_t size : {std::size_t{10}, content.size() - 1}) {
    for (const bool does_reader_throw : {false, true}) {
      const Path file = write_test_file(directory / "a.ply", content);
      const auto truncate_and_read = [&](MappedFile& source) {
        std::filesystem::resize_file(file, size);
        require(count_characters(source) == std::ssize(content) || !does_reader_throw, "a misleading parse error");
        return true;
      };
      expect_error([&] { read_mapped_file(file, truncate_and_read); },
                   {"a.ply", "truncated", "while it was being read"});
    }
  }
  CHECK(read_mapped_file(write_test_file(directory / "a.ply", content), count_characters) == std::ssize(content));
}

}  // namespace
}  // namespace camfgp
