#include "camfgp/tensor/safetensors.h"

#include <doctest/doctest.h>

#include <ostream>

#include "camfgp/tensor/view.h"
#include "support/temporary_directory.h"

using namespace camfgp;

namespace {

Safetensors make_sample_contents() {
  return {{{"matrix", view::transpose(Tensor::from_vector<float>({1, 2, 3, 4, 5, 6}, {2, 3}))},
           {"count", Tensor::full({}, 7, DType::i32)}},
          {{"note", "a \"quoted\" word"}}};
}

void write_bytes(const Path& path, const std::string& bytes) {
  write_file(path, [&](std::ostream& out) { out << bytes; });
}

}  // namespace

TEST_CASE("safetensors round-trips tensors and metadata") {
  const TemporaryDirectory directory;
  save_safetensors(directory / "a", make_sample_contents());
  const Safetensors loaded_contents = load_safetensors(directory / "a");
  CHECK(loaded_contents.metadata == make_sample_contents().metadata);
  CHECK(to_string(loaded_contents.tensors.at("matrix")) == "f32[3, 2]");
  CHECK(loaded_contents.tensors.at("matrix").to_vector<float>() == std::vector<float>{1, 4, 2, 5, 3, 6});
  CHECK(loaded_contents.tensors.at("count").item() == 7);
}

TEST_CASE("load_safetensors rejects a truncated or corrupt file and names it in the error") {
  const TemporaryDirectory directory;
  save_safetensors(directory / "a", make_sample_contents());
  const std::string valid_bytes = read_file(directory / "a");
  for (std::size_t size = 0; size < valid_bytes.size(); size += 7) {
    write_bytes(directory / "cut", valid_bytes.substr(0, size));
    CHECK_THROWS_WITH_AS(load_safetensors(directory / "cut"), doctest::Contains("cut: "), Error);
  }
  for (const std::size_t offset : {valid_bytes.size() - 1, valid_bytes.find("quoted")}) {
    std::string corrupt_bytes = valid_bytes;
    corrupt_bytes[offset] ^= 1;
    write_bytes(directory / "changed", corrupt_bytes);
    CHECK_THROWS_WITH_AS(load_safetensors(directory / "changed"), doctest::Contains("checksum"), Error);
  }
}

TEST_CASE("parse_safetensors rejects non-integer sizes and oversized empty shapes") {
  for (const char* shape : {"1e300", "0.5", "-1,0", "0,4000000000,4000000000,4000000000"}) {
    const std::string header = std::format(R"({{"a":{{"dtype":"U8","shape":[{}],"data_offsets":[0,0]}}}})", shape);
    const std::string size = static_cast<char>(header.size()) + std::string(7, '\0');
    CHECK_THROWS_WITH_AS(parse_safetensors(size + header, "odd"), doctest::Contains("odd: "), Error);
  }
}

TEST_CASE("write_file follows a symbolic link and preserves permissions") {
  namespace fs = std::filesystem;
  const TemporaryDirectory directory;
  const fs::perms owner_permissions = fs::perms::owner_read | fs::perms::owner_write;
  write_file(directory / "a", "old");
  fs::permissions(directory / "a", owner_permissions);
  fs::create_symlink("a", directory / "link");
  write_file(directory / "link", "new");
  CHECK(read_file(directory / "a") == "new");
  CHECK(fs::status(directory / "a").permissions() == owner_permissions);
}

TEST_CASE("a failed write_file keeps the old file and leaves no temporary file") {
  const TemporaryDirectory directory;
  write_bytes(directory / "a", "old");
  CHECK_THROWS_AS(write_file(directory / "a", [](std::ostream& out) { (out << "new").setstate(std::ios::badbit); }),
                  Error);
  CHECK(read_file(directory / "a") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(directory.get_path()), {}) == 1);
}
