thresh_layer(daemon EXCLUDE "^threshd\\.c$")
target_link_libraries(daemon PUBLIC session symbols events
  PRIVATE PkgConfig::libxxhash PkgConfig::libzstd PkgConfig::libtracefs PkgConfig::libtraceevent PkgConfig::libcap)
include(timeline/syscall_names.cmake)

thresh_program(threshd threshd.c)
target_link_libraries(threshd PRIVATE daemon)
install(TARGETS threshd)

configure_file(service/threshd.service.in threshd.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/threshd.service DESTINATION lib/systemd/system)
