// Text parsing that accepts any line ending, a byte-order mark, tabs, blank lines and # comments.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "camfgp/base/portable.h"
#include "camfgp/base/strings.h"

namespace camfgp {

using Tokens = std::vector<std::string_view>;

/// The syntax of a text table.
struct Dialect {
  /// A space matches any sequence of spaces and tabs. Any other separator can produce an empty token.
  char separator = ' ';
  char decimal_mark = '.';
  /// Enables spreadsheet syntax: tokens may be quoted, and an empty token or NA is a missing value.
  bool is_spreadsheet = false;
};

/// Iterates over the lines that contain tokens. The text must outlive the tokenizer.
class LineTokenizer {
 public:
  explicit LineTokenizer(std::string_view text, Dialect dialect = {});

  /// Advances to the next line with tokens. Returns false at the end of the text.
  bool read_next_line();
  const Tokens& get_tokens() const { return tokens_; }
  /// Returns the current line from its first token to its last.
  std::string_view get_line() const { return {tokens_.front().begin(), tokens_.back().end()}; }
  /// The line number is 1-based.
  Index get_line_number() const { return line_number_; }
  /// Returns the text after the current line, such as the binary body after a header.
  std::string_view get_remaining_text() const { return remaining_text_; }
  const Dialect& get_dialect() const { return dialect_; }
  /// In spreadsheet syntax, returns the first skipped comment that could also be a row whose name starts with #.
  std::string_view get_first_hashed_row() const { return first_hashed_row_; }

  /// Parses a token of the current line as a number, independently of the locale. An error names the line and the
  /// token.
  double parse_double(std::size_t token_index) const;
  /// Like parse_double, but for a non-negative integer.
  Index parse_count(std::size_t token_index) const;
  /// Like parse_count, but for a substring of a token.
  Index parse_count_token(std::string_view digits) const;
  /// Throws an error that quotes the current line and describes the `expected` content.
  [[noreturn]] void reject_line(std::string_view expected) const;

 private:
  double parse_double_token(std::string_view digits) const;
  void split_on_whitespace(std::string_view line);
  void split_on_separator(std::string_view line);
  void add_token(std::string_view token);

  std::string_view remaining_text_, first_hashed_row_;
  Dialect dialect_;
  char line_end_ = '\n';
  Tokens tokens_;
  Index line_number_ = 0;
};

/// Returns the value if all of `digits` is a number.
std::optional<double> parse_number(std::string_view digits, char decimal_mark = '.');

/// Whether a spreadsheet's cell is empty, an error value, or a word such as NA.
bool is_missing_value(std::string_view cell);

/// Returns the non-empty substrings between any of the `separators`.
Tokens split_string(std::string_view input, std::string_view separators);

/// Whether `token` is an entry of the space-separated `list`.
bool is_in_list(std::string_view token, std::string_view list);

/// Returns `bytes` quoted, truncated to `max_length` and without control characters, so that any file content is safe
/// to print.
std::string format_excerpt(std::string_view bytes, std::size_t max_length = 60);

}  // namespace camfgp
