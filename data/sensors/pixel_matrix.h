#pragma once

#include "camfgp/data/io/common/mapped_file.h"
#include "camfgp/data/io/common/pixel_matrix.h"

namespace camfgp {

/// Reads a gray PNG image, a two-dimensional NPY array, or text with one line per row, according to the extension.
PixelMatrix read_pixel_matrix(MappedFile& source);

}  // namespace camfgp
