// The files in assets/. In C, because #embed is standard only in C23.
#include <stddef.h>
#include <string.h>

// clang-format off
static const struct { const char *name, *content; } kAssets[] = {
  {"charts.js", (const char[]){
#embed "assets/charts.js" suffix(, 0)
  }},
  {"clouds.js", (const char[]){
#embed "assets/clouds.js" suffix(, 0)
  }},
  {"common.js", (const char[]){
#embed "assets/common.js" suffix(, 0)
  }},
  {"graph.html", (const char[]){
#embed "assets/graph.html" suffix(, 0)
  }},
  {"graph.js", (const char[]){
#embed "assets/graph.js" suffix(, 0)
  }},
  {"head.html", (const char[]){
#embed "assets/head.html" suffix(, 0)
  }},
  {"inspect.css", (const char[]){
#embed "assets/inspect.css" suffix(, 0)
  }},
  {"orbit.js", (const char[]){
#embed "assets/orbit.js" suffix(, 0)
  }},
  {"page.css", (const char[]){
#embed "assets/page.css" suffix(, 0)
  }},
  {"page.html", (const char[]){
#embed "assets/page.html" suffix(, 0)
  }},
  {"page.js", (const char[]){
#embed "assets/page.js" suffix(, 0)
  }},
  {"renderer.js", (const char[]){
#embed "assets/renderer.js" suffix(, 0)
  }},
  {"splats.frag", (const char[]){
#embed "assets/splats.frag" suffix(, 0)
  }},
  {"splats.vert", (const char[]){
#embed "assets/splats.vert" suffix(, 0)
  }},
  {"walk.html", (const char[]){
#embed "assets/walk.html" suffix(, 0)
  }},
  {"walk.js", (const char[]){
#embed "assets/walk.js" suffix(, 0)
  }},
};
// clang-format on

const char* camfgp_find_asset(const char* name) {
  for (size_t index = 0; index < sizeof kAssets / sizeof kAssets[0]; ++index) {
    if (strcmp(kAssets[index].name, name) == 0) return kAssets[index].content;
  }
  return nullptr;
}
