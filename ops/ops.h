// Every op, for code that builds networks.
#pragma once

#include "camfgp/ops/attention.h"
#include "camfgp/ops/batch_norm.h"
#include "camfgp/ops/distance.h"
#include "camfgp/ops/elementwise.h"
#include "camfgp/ops/features.h"
#include "camfgp/ops/indexing.h"
#include "camfgp/ops/layout.h"
#include "camfgp/ops/matmul.h"
#include "camfgp/ops/neighbors.h"
#include "camfgp/ops/norm.h"
#include "camfgp/ops/reduce.h"
#include "camfgp/ops/search.h"
#include "camfgp/ops/states.h"
#include "camfgp/ops/transport.h"
