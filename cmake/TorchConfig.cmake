# Lets find_package(Torch) find wick. It has a folder of its own, so that only -DTorch_DIR chooses it over libtorch.
include("${CMAKE_CURRENT_LIST_DIR}/../wickConfig.cmake")

# wick::torch asks for C++20, which raises a project's CXX_STANDARD of 17.
if(NOT TARGET torch)
  add_library(torch INTERFACE IMPORTED)
  set_target_properties(torch PROPERTIES INTERFACE_LINK_LIBRARIES wick::torch)
endif()

get_filename_component(TORCH_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../../.." ABSOLUTE)
set(TORCH_FOUND TRUE)
set(TORCH_LIBRARIES torch)
set(TORCH_INCLUDE_DIRS "${TORCH_INSTALL_PREFIX}/include" "${TORCH_INSTALL_PREFIX}/include/wick/compat")
set(TORCH_CXX_FLAGS "")
