#include "camfgp/pipeline/common/text_table.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>

#include "camfgp/base/error.h"

namespace camfgp {
namespace {

using EscapeFunction = std::string (*)(std::string_view);

/// Applies `transform` to each character and its successor. Line breaks and other control characters become spaces.
std::string transform_characters(std::string_view raw_text, const std::function<std::string(char, char)>& transform) {
  const auto get_character = [&](std::size_t i) {
    return i == raw_text.size() || static_cast<unsigned char>(raw_text[i]) < ' ' || raw_text[i] == '\x7f' ? ' '
                                                                                                          : raw_text[i];
  };
  std::string escaped_text;
  for (std::size_t i = 0; i < raw_text.size(); ++i) escaped_text += transform(get_character(i), get_character(i + 1));
  return escaped_text;
}

bool is_one_of(char character, std::string_view characters) { return characters.contains(character); }
bool is_digit(char character) { return character >= '0' && character <= '9'; }

std::string escape_terminal(std::string_view raw_text) {
  return transform_characters(raw_text, [](char character, char) { return std::string{character}; });
}

std::string escape_markdown(std::string_view raw_text) {
  return transform_characters(raw_text, [](char character, char next) {
    // Inside a word, a colon or a period could form a link or an emoji.
    const bool may_form_link = next != ' ' && (character == ':' || (character == '.' && !is_digit(next)));
    return may_form_link || is_one_of(character, "\\`*_[]<>|&~#$!@") ? std::string{'\\', character}
                                                                     : std::string{character};
  });
}

/// At the start of a line, an indent, a dash or a number could also start a Markdown block.
std::string escape_markdown_line(std::string_view raw_text) {
  std::string escaped_text = escape_markdown(raw_text);
  escaped_text.erase(0, escaped_text.find_first_not_of(' '));
  const std::size_t marker_offset = escaped_text.find_first_not_of("0123456789");
  if (marker_offset != std::string::npos && is_one_of(escaped_text[marker_offset], "-+=.)"))
    escaped_text.insert(marker_offset, 1, '\\');
  return escaped_text;
}

/// Adds braces, so that a leading [ or * is not parsed as part of a preceding \\ command.
std::string escape_latex(std::string_view raw_text) {
  const auto transform = [](char character, char next) -> std::string {
    switch (character) {
      case '\\': return "\\textbackslash{}";
      case '^': return "\\textasciicircum{}";
      case '~': return "\\textasciitilde{}";
      case '`': return "\\textasciigrave{}";
      case '"': return "\\texttt{\"}";
      case '<': return "\\textless{}";
      case '>': return "\\textgreater{}";
      case '|': return "\\textbar{}";
      default: break;
    }
    if (is_one_of(character, "{}$&#%_")) return {'\\', character};
    const bool is_ligature = character == next && is_one_of(character, "-',");
    return is_ligature ? std::string{character, '{', '}'} : std::string{character};
  };
  return '{' + transform_characters(raw_text, transform) + '}';
}

/// A spreadsheet evaluates a cell that starts like a formula, even in quotes. A leading apostrophe marks it as text.
std::string escape_csv(std::string_view raw_text) {
  const std::string escaped_text = transform_characters(
      raw_text, [](char character, char) { return std::string(character == '"' ? 2 : 1, character); });
  const std::size_t start = escaped_text.find_first_not_of(' ');
  return std::format("\"{}{}\"", start != std::string::npos && is_one_of(escaped_text[start], "=+-@") ? "'" : "",
                     escaped_text);
}

bool is_identifier(std::string_view raw_text) {
  return std::ranges::all_of(raw_text,
                             [](unsigned char character) { return std::isalnum(character) || character == '_'; });
}

/// Matches strings such as -1.5e-07.
bool is_number(std::string_view raw_text) {
  for (std::size_t i = 0; i < raw_text.size(); ++i) {
    if (!is_one_of(raw_text[i], i == 0 || raw_text[i - 1] == 'e' ? "0123456789+-" : "0123456789.e")) return false;
  }
  return !raw_text.empty() && is_digit(raw_text.back());
}

/// `raw_text` is UTF-8.
std::size_t count_code_points(std::string_view raw_text) {
  return std::ranges::count_if(raw_text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

Cells split_words(const std::string& cell) {
  Cells tokens(1);
  for (const char character : cell) {
    if (character == ' ') {
      tokens.emplace_back();
    } else {
      tokens.back() += character;
    }
  }
  return tokens;
}

Cells escape_cells(Cells cells, EscapeFunction escape) {
  for (std::string& cell : cells) cell = escape(cell);
  return cells;
}

void require_rectangular(const TextTable& table) {
  for (const Cells& row : table.rows) {
    require(row.empty() || row.size() == table.header.size(), "a row of {} cells does not fit a table of {} columns",
            row.size(), table.header.size());
  }
}

/// Returns the escaped rows, with a dash in each empty numeric cell.
std::vector<Cells> format_rows(const TextTable& table, EscapeFunction escape) {
  require_rectangular(table);
  std::vector<Cells> rows = table.rows;
  for (Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = row[i].empty() && i >= table.label_column_count ? "-" : escape(row[i]);
    }
  }
  return rows;
}

std::vector<std::size_t> compute_column_widths(const Cells& header, const std::vector<Cells>& rows) {
  std::vector<std::size_t> widths(header.size());
  std::ranges::transform(header, widths.begin(), count_code_points);
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], count_code_points(row[i]));
  }
  return widths;
}

/// Returns the largest font size at which the table should fit the article class's 345 pt, with stacked header words.
std::string_view select_latex_font_size(const TextTable& table) {
  Cells longest_words = table.header;
  for (std::string& cell : longest_words) cell = std::ranges::max(split_words(cell), {}, count_code_points);
  const std::vector<std::size_t> widths = compute_column_widths(longest_words, table.rows);
  const double points_per_character = (345.0 - 6.0 * widths.size()) / std::reduce(widths.begin(), widths.end());
  if (points_per_character >= 5.5) return "\\normalsize";
  if (points_per_character >= 4.7) return "\\footnotesize";
  return points_per_character >= 4.2 ? "\\scriptsize" : "\\tiny";
}

std::string stack_latex_words(std::string_view raw_text) {
  const Cells lines = escape_cells(split_words(std::string(raw_text)), escape_latex);
  return lines.size() == 1 ? lines[0] : std::format("\\shortstack{{\\strut{}}}", join_cells(lines, "\\\\"));
}

}  // namespace

std::string join_cells(const Cells& cells, std::string_view separator) {
  std::string line;
  for (const std::string& cell : cells) line += std::format("{}{}", &cell == cells.data() ? "" : separator, cell);
  return line;
}

std::string TextTable::to_plain_text() const {
  const std::vector<Cells> body = format_rows(*this, escape_terminal);
  const std::vector<std::size_t> widths = compute_column_widths(header, body);
  const auto format_line = [&](Cells cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      cells[i].insert(i < label_column_count ? cells[i].size() : 0, widths[i] - count_code_points(cells[i]), ' ');
    }
    return join_cells(cells, "  ") + '\n';
  };
  std::string table =
      (title.empty() ? "" : escape_terminal(title) + "\n\n") + format_line(escape_cells(header, escape_terminal));
  for (const Cells& row : body) table += format_line(row);
  return notes.empty() ? table : std::format("{}\n{}\n", table, join_cells(escape_cells(notes, escape_terminal), "\n"));
}

std::string TextTable::to_markdown() const {
  const auto format_line = [](const Cells& cells) {
    return cells.empty() ? "" : std::format("| {} |\n", join_cells(cells, " | "));
  };
  Cells separator_row(header.size(), "---:");
  std::fill_n(separator_row.begin(), std::min(label_column_count, separator_row.size()), "---");
  std::string table = title.empty() ? "" : escape_markdown_line(title) + "\n\n";
  table += format_line(escape_cells(header, escape_markdown)) + format_line(separator_row);
  for (const Cells& row : format_rows(*this, escape_markdown)) table += format_line(row);
  return notes.empty()
             ? table
             : std::format("{}\n- {}\n", table, join_cells(escape_cells(notes, escape_markdown_line), "\n- "));
}

std::string TextTable::to_latex() const {
  constexpr std::size_t kRowsPerFloat = 30;  // a float cannot break across pages
  const auto format_line = [](const Cells& cells) {
    return cells.empty() ? "\\hline\n" : join_cells(cells, " & ") + " \\\\\n";
  };
  const std::vector<Cells> body = format_rows(*this, escape_latex);
  const std::string column_spec =
      std::string(label_column_count, 'l').append(header.size(), 'r').substr(0, header.size());
  const std::size_t float_count = std::max<std::size_t>(1, (body.size() + kRowsPerFloat - 1) / kRowsPerFloat);
  std::string table;
  for (std::size_t float_index = 0; float_index < float_count; ++float_index) {
    table += std::format("\\begin{{table}}\n\\centering\n{}\\caption{}\n",
                         float_index == 0 ? "" : "\\addtocounter{table}{-1}\n",
                         escape_latex(float_index == 0 ? title : title + " (continued)"));
    table +=
        std::format("\\smallskip{}\\setlength{{\\tabcolsep}}{{3pt}}\n\\begin{{tabular}}{{{}}}\n\\hline\n{}\\hline\n",
                    select_latex_font_size(*this), column_spec, format_line(escape_cells(header, stack_latex_words)));
    for (std::size_t i = body.size() * float_index / float_count; i < body.size() * (float_index + 1) / float_count;
         ++i)
      table += format_line(body[i]);
    table += "\\hline\n\\end{tabular}\n";
    if (float_index + 1 == float_count && !notes.empty()) {
      table += std::format("\\par\\smallskip\\raggedright\\footnotesize\n{}\n",
                           join_cells(escape_cells(notes, escape_latex), "\\par\n"));
    }
    table += "\\end{table}\n";
  }
  return table;
}

std::string TextTable::to_csv() const {
  require_rectangular(*this);
  const auto format_header_cell = [](std::string_view raw_text) {
    return is_identifier(raw_text) ? std::string(raw_text) : escape_csv(raw_text);
  };
  std::string table = join_cells(escape_cells(header, format_header_cell), ",") + '\n';
  for (Cells row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (i < label_column_count || !(row[i].empty() || is_number(row[i]))) row[i] = escape_csv(row[i]);
    }
    if (!row.empty()) table += join_cells(row, ",") + '\n';
  }
  return table;
}

}  // namespace camfgp
