#pragma once

#include "camfgp/pipeline/render/image_file.h"
#include "commands.h"

namespace camfgp {

/// Adds --colour, --size, --up, --azimuth and --elevation.
void add_render_options(CLI::App& command, RenderOptions& options);

}  // namespace camfgp
