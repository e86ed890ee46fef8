# Installs a CMake package that stands alone: the shared libraries that wick needs go beside it, in lib/wick.
include(CMakePackageConfigHelpers)

set_target_properties(wick PROPERTIES INSTALL_RPATH "$ORIGIN/wick")
# A program must load the C++ runtime that wick was built with, since its own compiler's may be older.
target_link_libraries(wick INTERFACE $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/wick/libstdc++.so.6>)
install(TARGETS wick torch EXPORT wick LIBRARY DESTINATION lib)
install(DIRECTORY include/wick DESTINATION include)
install(DIRECTORY include/compat DESTINATION include/wick)
install(EXPORT wick NAMESPACE wick:: FILE wickConfig.cmake DESTINATION lib/cmake/wick)
write_basic_package_version_file(wickConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/wickConfigVersion.cmake DESTINATION lib/cmake/wick)

install(CODE [[
  if(POLICY CMP0207)
    cmake_policy(SET CMP0207 NEW)
  endif()
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES "$<TARGET_FILE:wick>" RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
  file(INSTALL ${libraries} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/wick" FOLLOW_SYMLINK_CHAIN)
  # conda's compiler adds its own environment to the search path.
  file(RPATH_SET FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/libwick.so" NEW_RPATH "$ORIGIN/wick")
]])

# For find_package(Torch). The version is that of the libtorch whose API wick has.
write_basic_package_version_file(TorchConfigVersion.cmake VERSION 2.14.0 COMPATIBILITY AnyNewerVersion)
install(FILES cmake/TorchConfig.cmake ${PROJECT_BINARY_DIR}/TorchConfigVersion.cmake DESTINATION lib/cmake/wick/torch)
