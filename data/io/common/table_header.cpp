#include "camfgp/data/io/common/table_header.h"

#include <algorithm>
#include <format>
#include <utility>

#include "camfgp/data/io/common/limits.h"
#include "camfgp/data/io/common/line_tokenizer.h"

namespace camfgp {
namespace {

/// The symbol of each unit, followed by its other spellings.
constexpr std::string_view kUnitSpellings[] = {"m meter meters metre metres",
                                               "mm millimeter millimeters millimetre millimetres",
                                               "cm centimeter centimeters centimetre centimetres",
                                               "km",
                                               "um \xC2\xB5m",
                                               "ft feet foot usft ftus",
                                               "in inch inches",
                                               "deg degree degrees \xC2\xB0 \xB0"};
constexpr std::string_view kCoordinateWords = "point pt pos position coord coordinate centre center field";

/// Each pair of words continues a heading, in lower case and joined by an underscore.
constexpr std::string_view kWordPairs =
    "gps_time time_stamp point_id point_name point_number point_no point_source source_id return_number number_of "
    "of_returns scan_angle angle_rank scan_direction user_data scalar_field original_cloud cloud_index";

std::string make_identifier(std::string_view cell) {
  std::string identifier;
  for (const char character : cell) {
    const bool is_alphanumeric = (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
                                 (character >= '0' && character <= '9');
    if (is_alphanumeric || (!identifier.empty() && identifier.back() != '_'))
      identifier += is_alphanumeric ? character : '_';
  }
  if (identifier.ends_with('_')) identifier.pop_back();
  return identifier;
}

ColumnHeading parse_heading(std::string_view cell) {
  const std::string lower_case_text = to_lower_case(cell);
  const std::size_t bracket = std::min(lower_case_text.find_first_of("(["), lower_case_text.size());
  ColumnHeading heading{.identifier = make_identifier(cell), .is_list = lower_case_text.contains("[]")};
  const Tokens words = split_string(std::string_view(lower_case_text).substr(0, bracket), " \t_-.:/#%'\"\xC2\xA0");
  const Tokens bracketed_words = split_string(std::string_view(lower_case_text).substr(bracket), "()[] ");
  for (const std::string_view word : bracketed_words) {
    if (!find_unit_symbol(word).empty()) heading.unit = find_unit_symbol(word);
  }
  for (const std::string_view word : words) {
    if (is_in_list(word, "m mm cm km ft in")) {
      heading.unit = word;
    } else if (!is_in_list(word, kCoordinateWords)) {
      heading.name.append(heading.name.empty() ? "" : "_").append(word);
    }
  }
  // ParaView writes Points:0, VeloView Points_m_XYZ:0, and RiSCAN XYZ[0].
  const std::string indexed_name =
      bracketed_words.empty() ? heading.name : std::format("{}_{}", heading.name, bracketed_words[0]);
  if (indexed_name.size() > 2 && is_in_list(indexed_name.substr(0, indexed_name.size() - 2), "points xyz points_xyz") &&
      is_in_list(indexed_name.substr(indexed_name.size() - 2), "_0 _1 _2"))
    heading.name = std::string(1, static_cast<char>('x' + indexed_name.back() - '0'));
  return heading;
}

/// Joins the words that belong to one heading, as in "x (m)", "GPS Time" and "Position X Position Y Position Z".
Tokens join_heading_words(const Tokens& words) {
  Tokens cells;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (is_in_list(words[i], "// % #")) continue;
    const std::string word = to_lower_case(make_identifier(words[i]));
    const std::string previous_word = cells.empty() ? "" : to_lower_case(make_identifier(words[i - 1]));
    const bool is_unit = words[i].starts_with('(') || words[i].starts_with('[');
    const bool has_repeated_prefix = is_in_list(word, "x y z") && is_in_list(previous_word, kCoordinateWords) &&
                                     std::ranges::count(words, words[i - 1]) > 1;
    if (!cells.empty() &&
        (is_unit || has_repeated_prefix || is_in_list(std::format("{}_{}", previous_word, word), kWordPairs))) {
      cells.back() = {cells.back().begin(), words[i].end()};
    } else {
      cells.push_back(words[i]);
    }
  }
  return cells;
}

/// An axis without a column of its own name takes the first of its synonyms that the table has.
void rename_axis_synonyms(ColumnHeadings& headings) {
  const auto has_name = [&](std::string_view name) { return find_heading(headings, name) < headings.size(); };
  const auto rename_first_synonym = [&](std::string_view axis, std::string_view synonyms) {
    for (const std::string_view synonym : split_string(synonyms, " ")) {
      if (!has_name(axis) && has_name(synonym)) headings[find_heading(headings, synonym)].name = axis;
    }
  };
  rename_first_synonym("x", has_name("n") ? "easting east e" : "easting east x_easting");
  rename_first_synonym("y", has_name("x") ? "northing north n y_northing" : "");
  rename_first_synonym("z", "elevation elev altitude z_altitude");
  if (has_name("x") && has_name("y"))
    rename_first_synonym("z", "ortho_height orthometric_height height h alt up level rl ellipsoidal_height");
}

}  // namespace

std::string_view find_unit_symbol(std::string_view word) {
  const auto* match =
      std::ranges::find_if(kUnitSpellings, [&](std::string_view spellings) { return is_in_list(word, spellings); });
  return match == std::end(kUnitSpellings) ? std::string_view() : match->substr(0, match->find(' '));
}

ColumnHeadings parse_column_headings(std::string_view line, char separator) {
  LineTokenizer tokenizer(line, {.separator = separator, .is_spreadsheet = true});
  ColumnHeadings headings;
  if (!tokenizer.read_next_line()) return headings;
  Tokens cells = tokenizer.get_tokens();
  while (cells.back().empty()) cells.pop_back();
  if (std::ssize(cells) > limit::kMaxFieldCount) return headings;
  if (separator == ' ') cells = join_heading_words(cells);
  for (const std::string_view cell : cells) {
    headings.push_back(parse_heading(cell));
    if (headings.back().is_list) break;
  }
  rename_axis_synonyms(headings);
  return headings;
}

std::size_t find_heading(const ColumnHeadings& headings, std::string_view name) {
  return std::ranges::find(headings, name, &ColumnHeading::name) - headings.begin();
}

bool has_coordinate_headings(const ColumnHeadings& headings) {
  return std::max({find_heading(headings, "x"), find_heading(headings, "y"), find_heading(headings, "z")}) <
         headings.size();
}

}  // namespace camfgp
