thresh_layer(symbols)
target_link_libraries(symbols PUBLIC libutil
  PRIVATE PkgConfig::libelf PkgConfig::libdw PkgConfig::libxxhash PkgConfig::libzstd
          PkgConfig::zlib PkgConfig::liblzma PkgConfig::capstone lib::Zydis lib::iberty ${CMAKE_DL_LIBS})
