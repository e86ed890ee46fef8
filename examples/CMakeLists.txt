add_executable(digits digits.cpp)
target_link_libraries(digits PRIVATE wick::wick)
