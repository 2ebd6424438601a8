thresh_layer(session)
target_link_libraries(session PUBLIC libutil
  PRIVATE PkgConfig::libxxhash PkgConfig::libzstd PkgConfig::libarchive PkgConfig::libacl)
