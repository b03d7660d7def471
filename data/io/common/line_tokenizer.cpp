#include "camfgp/data/io/common/line_tokenizer.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "camfgp/data/io/common/limits.h"

namespace camfgp {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
/// Larger than any real count, and small enough that a count times a record size cannot overflow undetected.
constexpr double kMaxCount = 1e12;

bool is_blank(char character) { return character == ' ' || character == '\t' || character == '\r'; }

std::string_view trim_whitespace(std::string_view token) {
  while (!token.empty() && is_blank(token.front())) token.remove_prefix(1);
  while (!token.empty() && is_blank(token.back())) token.remove_suffix(1);
  return token;
}

/// Scans at most one byte beyond the line length limit, which suffices to detect an overlong line.
std::string_view get_first_line(char line_end, std::string_view text) {
  text = text.substr(0, limit::kMaxLineBytes + 1);
  return text.substr(0, text.find(line_end));
}

/// Returns the offset at which to search for the token's end: after its closing quote, or 0 if it is unquoted.
std::size_t get_quoted_length(std::string_view token) { return token.starts_with('"') ? token.find('"', 1) + 1 : 0; }

bool starts_with_cell_error(std::string_view cells) {
  constexpr std::string_view kErrors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::ranges::any_of(kErrors, [&](std::string_view error) { return cells.starts_with(error); });
}

/// Spreadsheet error values also start with #, and their rows must be counted.
bool is_comment(std::string_view remaining_text) {
  return remaining_text.starts_with('#') && !starts_with_cell_error(remaining_text);
}

/// Returns `line` without a comment that follows a number. After other text, as in "Pole # 5", # is part of the cell.
std::string_view strip_trailing_comment(std::string_view line) {
  const std::size_t start = line.find(" # ");
  if (start == std::string_view::npos) return line;
  const std::string_view cells = trim_whitespace(line.substr(0, start));
  return !cells.empty() && cells.back() >= 'A' && cells.back() != '|' ? line : cells;
}

bool is_hashed_row(std::string_view line, const Dialect& dialect) {
  if (!dialect.is_spreadsheet || line.size() < 2 || line[0] != '#' || line[1] == ' ') return false;
  const Tokens cells = split_string(line, std::string{dialect.separator, ' ', '\t', '\r', '"'});
  return std::ranges::count_if(
             cells, [&](std::string_view cell) { return parse_number(cell, dialect.decimal_mark).has_value(); }) >= 3;
}

}  // namespace

LineTokenizer::LineTokenizer(std::string_view text, Dialect dialect) : remaining_text_(text), dialect_(dialect) {
  if (remaining_text_.starts_with(kByteOrderMark)) remaining_text_.remove_prefix(kByteOrderMark.size());
  // The first line determines the line ending. Accepting both everywhere would consume the first byte of some binary
  // bodies.
  const std::string_view first_line = get_first_line('\n', remaining_text_);
  if (first_line.find_first_not_of('\r', first_line.find('\r')) != std::string_view::npos) line_end_ = '\r';
}

bool LineTokenizer::read_next_line() {
  tokens_.clear();
  while (tokens_.empty() && !remaining_text_.empty()) {
    const std::string_view line = get_first_line(line_end_, remaining_text_);
    remaining_text_.remove_prefix(std::min(line.size() + 1, remaining_text_.size()));
    ++line_number_;
    if (std::ssize(line) > limit::kMaxLineBytes) {
      throw_error("line {} is longer than the limit of {} bytes; check the extension, and the file's line endings",
                  line_number_, limit::kMaxLineBytes);
    }
    dialect_.separator == ' ' ? split_on_whitespace(line) : split_on_separator(line);
    if (std::ranges::all_of(tokens_, &std::string_view::empty)) {
      tokens_.clear();
      if (first_hashed_row_.empty() && is_hashed_row(line, dialect_)) first_hashed_row_ = line;
    }
  }
  return !tokens_.empty();
}

void LineTokenizer::split_on_whitespace(std::string_view line) {
  const auto* start = std::ranges::find_if_not(line, is_blank);
  while (start != line.end() && !is_comment({start, line.end()})) {
    const auto* end = start + (dialect_.is_spreadsheet ? get_quoted_length({start, line.end()}) : 0);
    while (end != line.end() && !is_blank(*end)) ++end;
    add_token({start, end});
    start = end;
    while (start != line.end() && is_blank(*start)) ++start;
  }
}

void LineTokenizer::split_on_separator(std::string_view line) {
  if (is_comment(trim_whitespace(line))) return;
  line = strip_trailing_comment(line);
  for (std::size_t end = 0; end != std::string_view::npos; line.remove_prefix(end + 1)) {
    while (line.starts_with(' ')) line.remove_prefix(1);
    end = line.find(dialect_.separator, get_quoted_length(line));
    add_token(trim_whitespace(line.substr(0, end)));
  }
}

void LineTokenizer::add_token(std::string_view token) {
  if (std::ssize(tokens_) == limit::kMaxValueCount) {
    throw_error("line {} has more than {} tokens; check the file's line endings", line_number_, limit::kMaxValueCount);
  }
  const bool is_quoted = dialect_.is_spreadsheet && token.size() > 1 && token.front() == '"' && token.back() == '"';
  tokens_.push_back(is_quoted ? trim_whitespace(token.substr(1, token.size() - 2)) : token);
}

double LineTokenizer::parse_double(std::size_t token_index) const {
  if (token_index >= tokens_.size()) reject_line("more numbers");
  return parse_double_token(tokens_[token_index]);
}

double LineTokenizer::parse_double_token(std::string_view digits) const {
  if (const auto value = parse_number(digits, dialect_.decimal_mark)) return *value;
  if (dialect_.is_spreadsheet && is_missing_value(digits)) return NAN;
  // Microsoft's C runtime printed NaN and infinity as 1.#QNAN, -1.#IND00 and 1.#INF.
  if (digits.starts_with("1.#") || digits.starts_with("-1.#")) return NAN;
  throw_error("line {}: {} is not a number; write {}", line_number_, format_excerpt(digits),
              dialect_.is_spreadsheet
                  ? "numbers in plain ASCII, as in -1234.5, with one kind of decimal mark and no thousands separators"
                  : "numbers with a decimal point and only spaces between them");
}

Index LineTokenizer::parse_count(std::size_t token_index) const {
  if (token_index >= tokens_.size()) reject_line("more numbers");
  return parse_count_token(tokens_[token_index]);
}

Index LineTokenizer::parse_count_token(std::string_view digits) const {
  const double value = parse_double_token(digits);
  if (value < 0 || value > kMaxCount || value != std::floor(value)) {
    throw_error("line {}: {} is not a count; correct it to a non-negative integer", line_number_,
                format_excerpt(digits));
  }
  return static_cast<Index>(value);
}

void LineTokenizer::reject_line(std::string_view expected) const {
  throw_error("line {} is {}, where {} should be; correct it, or export the file again", line_number_,
              format_excerpt(get_line()), expected);
}

std::optional<double> parse_number(std::string_view digits, char decimal_mark) {
  if (digits.size() > 1 && digits[0] == '+' && digits[1] != '-') digits.remove_prefix(1);
  double value = 0;
  const char* end = digits.data() + digits.size();
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  if (digits.empty() || fast_float::from_chars_advanced(digits.data(), end, value, options).ptr != end) return {};
  return value;
}

Tokens split_string(std::string_view input, std::string_view separators) {
  Tokens tokens;
  while (!input.empty()) {
    const std::string_view token = input.substr(0, input.find_first_of(separators));
    if (!token.empty()) tokens.push_back(token);
    input.remove_prefix(std::min(token.size() + 1, input.size()));
  }
  return tokens;
}

bool is_in_list(std::string_view token, std::string_view list) {
  if (token.empty() || token.contains(' ')) return false;
  for (std::size_t start = list.find(token); start != std::string_view::npos; start = list.find(token, start + 1)) {
    const std::size_t end = start + token.size();
    if ((start == 0 || list[start - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool is_missing_value(std::string_view cell) {
  return cell.empty() || starts_with_cell_error(cell) || is_in_list(to_lower_case(cell), "na n/a null none <na>");
}

std::string format_excerpt(std::string_view bytes, std::size_t max_length) {
  std::string printable_text(bytes.substr(0, max_length));
  std::ranges::replace(printable_text, '\t', ' ');
  std::ranges::replace_if(printable_text, [](char character) { return character < ' ' || character > '~'; }, '?');
  return std::format("\"{}{}\"", printable_text, bytes.size() > max_length ? "..." : "");
}

}  // namespace camfgp
