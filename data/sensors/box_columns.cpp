#include "camfgp/data/sensors/box_columns.h"

#include <algorithm>
#include <format>
#include <string>

#include "camfgp/base/error.h"

namespace camfgp {
namespace {

constexpr std::string_view kHeaderHint = "add a header that names x, y, z, length, width, height, yaw and label";

/// Each canonical name is followed by its other spellings, without underscores.
constexpr std::string_view kSpellings[] = {
    "x cx xc tx px",
    "y cy yc ty py",
    "z cz zc tz pz",
    "length l len dx lx sx sizex xsize dimx extentx scalex",
    "width w dy ly sy sizey ysize dimy extenty scaley",
    "height h dz lz sz sizez zsize dimz extentz scalez",
    "yaw heading headingangle yawangle angle theta rot",
    "pitch pitchangle",
    "roll rollangle",
    "rotw rw",
    "rotx rx",
    "roty ry",
    "rotz rz",
    "qw quatw quaternionw",
    "qx quatx quaternionx",
    "qy quaty quaterniony",
    "qz quatz quaternionz",
    "xmin minx",
    "ymin miny",
    "zmin minz",
    "xmax maxx",
    "ymax maxy",
    "zmax maxz",
    "frame frameid frameindex frameidx framenumber",
};
constexpr std::string_view kLabelNames =
    "label class classname category categoryname type objecttype name classid categoryid";

/// Maps "center_x", "cx" and "box_position_x" all to "x". An unknown name only loses its underscores.
std::string canonicalize_name(std::string_view name) {
  std::string joined_words;
  for (const std::string_view word : split_string(name, "_")) {
    if (is_in_list(
            word,
            "box bbox center centre centroid position pos point location loc translation coord coordinate dimensions"))
      continue;
    joined_words += is_in_list(word, "rotation orientation") ? "rot" : word;
  }
  for (const std::string_view prefix : {"size", "dim"}) {
    if (joined_words.starts_with(prefix) &&
        is_in_list(std::string_view(joined_words).substr(prefix.size()), "l w h length width height"))
      joined_words.erase(0, prefix.size());
  }
  for (const std::string_view spellings : kSpellings) {
    if (is_in_list(joined_words, spellings)) return std::string(spellings.substr(0, spellings.find(' ')));
  }
  return joined_words;
}

bool is_known_name(std::string_view name) {
  return std::ranges::any_of(
      kSpellings, [&](std::string_view spellings) { return spellings.substr(0, spellings.find(' ')) == name; });
}

/// Such as "x1" or "z8".
bool is_corner_name(std::string_view name) {
  return name.size() == 2 && name[0] >= 'x' && name[0] <= 'z' && name[1] >= '0' && name[1] <= '8';
}

/// Whether `column` numbers the rows. Throws if it may be either an identifier or x.
bool is_identifier_column(LineTokenizer row, std::size_t column) {
  bool is_consecutive = true, precedes_fraction = false;
  const double start = parse_cell(row.get_tokens()[column]).value_or(0);
  double row_count = 0;
  do {
    const Tokens& cells = row.get_tokens();
    if (cells.size() <= column + 1 || cells[column].empty() || !is_digits(cells[column])) return false;
    is_consecutive = is_consecutive && parse_cell(cells[column]) == start + row_count;
    precedes_fraction = precedes_fraction || cells[column + 1].find_first_of(".,") != std::string_view::npos;
    ++row_count;
  } while (row.read_next_line());
  if (is_consecutive && row_count >= 3) return true;
  require(!precedes_fraction, "the first column has only integers, so it could be an identifier or x; {}", kHeaderHint);
  return false;
}

/// Returns the names for a table without a header, from the runs of numbers and words in its first row.
std::vector<ColumnName> name_columns(const RecordTable& table) {
  const Tokens& cells = table.rows.get_tokens();
  const std::size_t cell_count = table.count_cells();
  const auto is_numeric = [&](std::size_t i) { return i < cell_count && parse_cell(cells[i]).has_value(); };
  std::vector<ColumnName> columns(cell_count);
  const bool is_tracking = cell_count >= 17 && is_numeric(0) && is_numeric(1) && !is_numeric(2);
  if (is_tracking) columns[0].name = "frame";
  std::size_t first = is_tracking ? 2 : table.first_column;
  // A row number may precede the label.
  if (is_numeric(first) && !is_numeric(first + 1) && cell_count > 7 && is_digits(cells[first])) ++first;
  const std::size_t label_column = first;
  while (first < cell_count && !is_numeric(first)) ++first;
  std::size_t end = first;
  while (is_numeric(end)) ++end;
  const bool has_leading_label = first > label_column;
  if (has_leading_label || end < cell_count) columns[has_leading_label ? label_column : end].name = "label";

  std::string_view names;
  const std::size_t count = end - first;
  if (has_leading_label && (count == 14 || count == 15)) {
    first += 7;
    names = "height width length x y z roty";
  } else if (count == 3 || count == 4) {
    if (count == 4 && !is_identifier_column(table.rows, first++)) table.rows.reject_line("a corner's x, y and z");
    names = "x y z";
  } else if (count == 24) {
    names = "x1 y1 z1 x2 y2 z2 x3 y3 z3 x4 y4 z4 x5 y5 z5 x6 y6 z6 x7 y7 z7 x8 y8 z8";
  } else {
    if (count < 7) table.rows.reject_line("x y z length width height yaw");
    if (count > 7 && is_identifier_column(table.rows, first)) ++first;
    require(end - first <= 8,
            "line {} has {} numbers without names, which could include more angles or a quaternion; {}",
            table.rows.get_line_number(), count, kHeaderHint);
    names = "x y z length width height yaw";
    // The label, which any row may lack, follows the yaw or a score.
    if (!has_leading_label && end == cell_count) {
      columns.resize(std::max(cell_count, first + 8));
      columns[first + 7].name = "label";
    }
  }
  for (const std::string_view name : split_string(names, " ")) columns[first++].name = name;
  return columns;
}

/// Returns no indices unless every one of the space-separated `names` is a column.
std::vector<std::size_t> find_columns(const RecordTable& table, std::string_view names) {
  std::vector<std::size_t> indices;
  for (const std::string_view name : split_string(names, " ")) {
    const auto index = table.find_column(name);
    if (!index) return {};
    indices.push_back(*index);
  }
  return indices;
}

std::vector<std::size_t> require_columns(const RecordTable& table, std::string_view names) {
  for (const std::string_view name : split_string(names, " "))
    require(table.find_column(name).has_value(),
            "no column is named {}; name them x, y, z, length, width, height, yaw and label", name);
  return find_columns(table, names);
}

void find_rotation_columns(const RecordTable& table, BoxColumns& columns) {
  if (table.find_column("rotw")) {
    columns.quaternion = require_columns(table, "rotw rotx roty rotz");
  } else if (std::ranges::any_of(table.columns,
                                 [](const ColumnName& column) { return is_in_list(column.name, "qw qx qy qz"); })) {
    columns.quaternion = require_columns(table, "qw qx qy qz");
  } else {
    columns.roll = table.find_column("roll rotx");
    columns.pitch = table.find_column("pitch roty");
    columns.yaw = table.find_column("yaw rotz");
    if (table.find_column("roty") && !columns.yaw && !columns.roll) columns.layout = BoxLayout::kitti;
  }
  const bool has_rotation = !columns.quaternion.empty() || columns.yaw || columns.layout == BoxLayout::kitti;
  for (const ColumnName& column : table.columns) {
    if (column.name.empty() || is_known_name(column.name) || is_in_list(column.name, kLabelNames)) continue;
    const auto contains_word = [&](std::string_view words) {
      return std::ranges::any_of(split_string(words, " "),
                                 [&](std::string_view word) { return column.name.contains(word); });
    };
    const bool is_metadata =
        contains_word("score conf id time stamp count num vel rate speed std var occlu trunc alpha note comment");
    const bool is_rotation =
        contains_word("rot quat euler pitch roll tilt angle") || column.unit == "deg" || column.unit == "rad";
    require(
        is_metadata || (has_rotation && !is_rotation),
        "the column {} may be a rotation, and is not applied; name it yaw, pitch, roll, qw, qx, qy or qz, or remove it",
        format_excerpt(column.name));
  }
}

void require_one_length_unit(const RecordTable& table, const BoxColumns& columns) {
  const ColumnName* reference = nullptr;
  for (const auto* indices : {&columns.position, &columns.size}) {
    for (const std::size_t index : *indices) {
      const ColumnName& column = table.columns[index];
      if (column.unit.empty()) continue;
      if (reference == nullptr) reference = &column;
      require(column.unit == reference->unit, "{} is in {} and {} is in {}; give every length in the frame's unit",
              reference->name, reference->unit, column.name, column.unit);
    }
  }
}

}  // namespace

BoxColumns find_box_columns(RecordTable& table) {
  for (ColumnName& column : table.columns) column.name = canonicalize_name(column.name);
  const auto known_count = std::ranges::count_if(table.columns, [](const ColumnName& column) {
    return is_known_name(column.name) || is_corner_name(column.name);
  });
  if (!table.has_rows) {
    require(known_count >= 3, "it has no row of numbers; save a row of x y z length width height yaw for each box");
    return {};
  }
  const std::size_t cell_count = table.count_cells();
  const bool is_comment = table.header_line.contains('#');
  const bool has_separators = table.header_line.find_first_of(",;|\t") != std::string_view::npos;
  if (known_count < 3 && (table.columns.size() != cell_count || is_comment || !has_separators)) {
    table.columns = name_columns(table);
  } else if (table.columns.size() + 1 == cell_count && !has_separators &&
             !parse_cell(table.rows.get_tokens()[cell_count - 1])) {
    table.columns.push_back({table.find_column("label") ? "" : "label"});
  } else {
    require(cell_count <= table.columns.size() &&
                (table.rows.get_tokens().size() + 1 >= table.columns.size() || has_separators),
            "the header has {} names, but line {} has {} cells; give each column one name, without spaces",
            table.columns.size(), table.rows.get_line_number(), cell_count);
  }

  BoxColumns columns{.frame = table.find_column("frame")};
  if (!columns.frame) columns.frame = table.find_column("timestampns");
  for (const std::string_view name : split_string(kLabelNames, " ")) {
    if (!columns.label) columns.label = table.find_column(name);
  }
  const auto find_corners = [&](int first_number) {
    std::string names;
    for (int corner_number = first_number; corner_number < first_number + 8; ++corner_number)
      names += std::format("x{0} y{0} z{0} ", corner_number);
    return find_columns(table, names);
  };
  columns.position = table.find_column("x8") ? find_corners(1) : find_corners(0);
  if (!columns.position.empty()) {
    columns.layout = BoxLayout::corners;
  } else if (!table.find_column("x") && table.find_column("xmin")) {
    columns.layout = BoxLayout::bounds;
    columns.position = require_columns(table, "xmin ymin zmin");
    columns.size = require_columns(table, "xmax ymax zmax");
  } else {
    columns.position = require_columns(table, "x y z");
    if (!table.find_column("length") && !table.find_column("width") && table.columns.size() < 6)
      columns.layout = BoxLayout::corners;
    else
      columns.size = require_columns(table, "length width height");
  }
  if (columns.layout != BoxLayout::corners) find_rotation_columns(table, columns);
  require_one_length_unit(table, columns);
  return columns;
}

}  // namespace camfgp
