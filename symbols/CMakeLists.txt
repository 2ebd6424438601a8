thresh_layer(symbols)
target_link_libraries(symbols PUBLIC libutil
  PRIVATE PkgConfig::libelf PkgConfig::libdw PkgConfig::libxxhash PkgConfig::libzstd
          PkgConfig::zlib PkgConfig::liblzma lib::Zydis lib::iberty ${CMAKE_DL_LIBS})
# Capstone and libdebuginfod are loaded when they are first needed, so only their headers are used here.
target_include_directories(symbols SYSTEM PRIVATE ${capstone_INCLUDE_DIRS} ${libdebuginfod_INCLUDE_DIRS})
