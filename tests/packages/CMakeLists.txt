add_library(direct_call MODULE EXCLUDE_FROM_ALL direct_call.cpp)
camfgp_link_pipeline(direct_call "direct_*")
add_dependencies(direct_call camfgp_c)
