thresh_layer(session)
target_link_libraries(session PUBLIC libutil PRIVATE PkgConfig::libxxhash PkgConfig::libzstd PkgConfig::libacl m)

# Only libarchive's tar is used. The shared library would load libxml2, ICU and libstdc++ too, which costs every run
# of thresh megabytes and milliseconds. From the static one, the linker drops the formats that need them.
option(THRESH_STATIC_LIBARCHIVE "Link libarchive statically where that works" ON)
find_library(libarchive_STATIC_LIBRARY libarchive.a)
if(THRESH_STATIC_LIBARCHIVE AND libarchive_STATIC_LIBRARY)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES ${libarchive_STATIC_LIBRARY} PkgConfig::zlib PkgConfig::liblzma PkgConfig::libzstd bz2)
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--gc-sections)
  check_c_source_compiles("
    #include <archive.h>
    int main(void) { return archive_write_set_format_pax_restricted(0) + archive_read_support_format_tar(0); }"
    libarchive_LINKS_STATICALLY)
endif()
if(THRESH_STATIC_LIBARCHIVE AND libarchive_LINKS_STATICALLY)
  target_link_libraries(session PRIVATE ${CMAKE_REQUIRED_LIBRARIES})
else()
  target_link_libraries(session PRIVATE PkgConfig::libarchive)
endif()
