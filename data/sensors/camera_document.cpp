#include "camfgp/data/sensors/camera_document.h"

#include <yaml.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "camfgp/base/filesystem.h"
#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/sensors/pixel_matrix.h"
#include "camfgp/data/sensors/record_table.h"

namespace camfgp {
namespace {

using nlohmann::json;

json parse_scalar(std::string_view text) {
  const std::optional<double> number = parse_cell(text);
  return number ? json(*number) : json(text);
}

/// Reads the first document that has content, because `rostopic echo` prints one for each message.
json parse_yaml(std::string_view text) {
  // OpenCV's first line, "%YAML:1.0", is not a valid directive.
  if (text.starts_with("%YAML")) text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  yaml_parser_t parser;
  if (!yaml_parser_initialize(&parser)) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> parser_owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  json root;
  std::vector<json*> open_nodes;
  std::optional<std::string> key;
  while (true) {
    yaml_event_t event;
    if (!yaml_parser_parse(&parser, &event)) {
      throw_error("line {} is not valid YAML ({}); correct it", parser.problem_mark.line + 1,
                  parser.problem == nullptr ? "out of memory" : parser.problem);
    }
    const std::unique_ptr<yaml_event_t, decltype(&yaml_event_delete)> event_owner(&event, yaml_event_delete);
    const std::size_t line_number = event.start_mark.line + 1;
    if (event.type == YAML_STREAM_END_EVENT || (event.type == YAML_DOCUMENT_END_EVENT && root.is_structured()))
      return root;
    require(event.type != YAML_ALIAS_EVENT, "line {} has a YAML alias; write its value out", line_number);
    if (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT) open_nodes.pop_back();
    const bool is_scalar = event.type == YAML_SCALAR_EVENT;
    if (!is_scalar && event.type != YAML_MAPPING_START_EVENT && event.type != YAML_SEQUENCE_START_EVENT) continue;
    const std::string_view scalar =
        is_scalar ? std::string_view(reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length)
                  : "";
    json* parent = open_nodes.empty() ? nullptr : open_nodes.back();
    if (parent != nullptr && parent->is_object() && !key) {
      require(is_scalar && !parent->contains(scalar), "line {} has a repeated or compound key; correct it",
              line_number);
      key = scalar;
      continue;
    }
    json& node = parent == nullptr ? root : key ? (*parent)[*std::exchange(key, std::nullopt)] : parent->emplace_back();
    node = is_scalar ? parse_scalar(scalar) : event.type == YAML_MAPPING_START_EVENT ? json::object() : json::array();
    if (!is_scalar) open_nodes.push_back(&node);
    require(std::ssize(open_nodes) <= limit::kMaxJsonDepth,
            "its YAML has more than {} levels of nesting, which is the limit", limit::kMaxJsonDepth);
  }
}

bool is_yaml(const Path& path, std::string_view text) {
  if (is_in_list(get_extension(path), ".yaml .yml") || text.starts_with("%YAML")) return true;
  for (LineTokenizer lines(text); lines.read_next_line();) {
    if (is_in_list(lines.get_tokens()[0], "header: data: distortion_model:")) return true;
  }
  return false;
}

std::string_view trim_cell(std::string_view cell) {
  constexpr std::string_view kPadding = " \t\"',;|:=\xEF\xBB\xBF";
  cell.remove_prefix(std::min(cell.find_first_not_of(kPadding), cell.size()));
  return cell.substr(0, cell.find_last_not_of(kPadding) + 1);
}

/// Reads lines of a name and its values, such as "Fx,615.2", "fx = 615.2" or "coeffs: 0.1 0 0 0 0".
json parse_named_values(std::string_view text) {
  json object = json::object();
  for (LineTokenizer lines(text); lines.read_next_line();) {
    const std::string_view line = trim_cell(lines.get_line());
    // A name may contain spaces, and ends at a separator or before the first number.
    std::size_t end = std::min(line.find_first_of(":=,;|\t"), line.size());
    for (const std::string_view word : split_string(line.substr(0, end), " ")) {
      if (parse_cell(trim_cell(word))) end = std::min<std::size_t>(end, word.data() - line.data());
    }
    const std::string_view name = trim_cell(line.substr(0, std::min(end, line.find('(')))),
                           values = trim_cell(line.substr(end));
    if (name.empty() || values.empty()) continue;
    const bool is_comma_separated = line[end] == ',' && !lines.get_line().contains('"');
    json value = is_comma_separated && values.contains(',') ? json(values) : parse_scalar(values);
    if (const Tokens cells = split_string(values, " \t,;|");
        value.is_string() &&
        std::ranges::all_of(cells, [](std::string_view cell) { return parse_number(cell).has_value(); })) {
      value = json::array();
      for (const std::string_view cell : cells) value.push_back(parse_scalar(cell));
    }
    require(!object.contains(name) || object.at(name) == value || value.is_string(),
            "line {} gives {} a second value; keep only the depth camera's", lines.get_line_number(),
            format_excerpt(name));
    object[name] = std::move(value);
  }
  return object;
}

json parse_text(std::string text, const Path& path) {
  std::ranges::replace_if(text, [](char character) { return character == '[' || character == ']'; }, ' ');
  json object = parse_named_values(text);
  for (const auto& [name, value] : object.items()) {
    const std::string key = normalize_key(name);
    if (value.is_number() ? key.contains("fx") : value.is_array() && value.size() >= 9) return object;
  }
  RecordTable table = open_record_table(text);
  require(table.has_rows, "it has neither fx, fy, cx and cy nor a camera matrix; add them");
  const bool has_header =
      std::ranges::any_of(table.columns,
                          [](const ColumnName& column) { return normalize_key(column.name).contains("fx"); }) &&
      table.columns.size() == table.count_cells();
  const bool has_unknown_header =
      table.columns.size() == table.count_cells() && table.header_line.find_first_of(",;|\t") != std::string_view::npos;
  json records = json::array(), numbers = json::array();
  do {
    json record = json::object();
    for (std::size_t i = table.first_column; i < table.count_cells(); ++i) {
      const std::string_view cell = table.rows.get_tokens()[i];
      if (!has_header) {
        numbers.push_back(table.rows.parse_double(i));
      } else if (i < table.columns.size() && !cell.empty()) {
        record[table.columns[i].name] = parse_scalar(cell);
      }
    }
    if (has_header) records.push_back(std::move(record));
  } while (table.rows.read_next_line());
  if (has_header) return records;
  // ARKitScenes writes the image size first.
  if (get_extension(path) == ".pincam" && numbers.size() == 6)
    return {{"width", numbers[0]}, {"height", numbers[1]}, {"intrinsics", json(numbers.begin() + 2, numbers.end())}};
  require(!has_unknown_header || table.columns.size() != numbers.size(),
          "the header {} does not name fx; name the columns fx, fy, cx and cy", format_excerpt(table.header_line));
  object["intrinsics"] = std::move(numbers);
  return object;
}

}  // namespace

std::string normalize_key(std::string_view key) {
  std::string result = to_lower_case(key);
  std::erase_if(result, [](char character) {
    return (character < 'a' || character > 'z') && (character < '0' || character > '9');
  });
  return result;
}

json read_camera_document(MappedFile& source) {
  require_at_most(limit::kMaxHeaderBytes, static_cast<double>(source.get_bytes().size()), "bytes");
  if (get_extension(source.get_path()) == ".npy") return {{"intrinsics", read_pixel_matrix(source).values}};
  std::string_view text = source.get_text();
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::string_view content = text.substr(std::min(text.find_first_not_of(" \t\r\n["), text.size()));
  require(!content.starts_with('<'), "XML is not read; save the camera as YAML or JSON");
  const bool is_commented_json = get_extension(source.get_path()) == ".json" && content.starts_with('/');
  if ((content.starts_with('{') || is_commented_json) && !is_in_list(get_extension(source.get_path()), ".yaml .yml")) {
    require_json_depth_within_limit(text);
    return json::parse(text, nullptr, true, true);
  }
  return is_yaml(source.get_path(), text) ? parse_yaml(text) : parse_text(std::string(text), source.get_path());
}

}  // namespace camfgp
