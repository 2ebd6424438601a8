thresh_layer(report)
target_link_libraries(report PUBLIC session symbols events PRIVATE PkgConfig::libprotobuf-c PkgConfig::zlib)
include(export/export.cmake)
