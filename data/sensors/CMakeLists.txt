camfgp_layer(DEPENDS data/io PRIVATE third_party::json third_party::yaml)
# They only parse short texts.
set_source_files_properties(camera_document.cpp camera_fields.cpp camera_file.cpp PROPERTIES COMPILE_OPTIONS -O1
                            SKIP_PRECOMPILE_HEADERS ON)
