thresh_layer(libutil)
set_target_properties(libutil PROPERTIES OUTPUT_NAME threshutil)
target_link_libraries(libutil PUBLIC PkgConfig::glib-2.0 PkgConfig::json-c PkgConfig::popt Threads::Threads m)
