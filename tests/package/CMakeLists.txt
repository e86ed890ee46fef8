cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(wick REQUIRED)

add_executable(as_wick as_wick.cpp)
target_link_libraries(as_wick wick::wick)
add_executable(as_torch as_torch.cpp)
target_link_libraries(as_torch wick::torch)
