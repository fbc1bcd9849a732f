# cmake -S . -B build -DCMAKE_PREFIX_PATH=~/.local && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(predict LANGUAGES CXX)

find_package(convoy 0.1 REQUIRED)

add_executable(predict predict.cpp)
target_link_libraries(predict PRIVATE convoy::convoy)
