cmake_minimum_required(VERSION 3.18)
project(kinds CXX CUDA)
find_package(Kernsmith REQUIRED)

add_library(settings INTERFACE)
target_compile_definitions(settings INTERFACE $<$<BOOL:1>:WITH_PADDING>)

add_executable(program main.cpp)
kernsmith_target_sources(program SPEC spec.yaml USAGE ${USAGE})
target_sources(program PRIVATE ${OWN_SOURCES})
target_include_directories(program PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(program PRIVATE settings ${STAND_IN})
set_target_properties(program PROPERTIES CUDA_ARCHITECTURES 80-real CUDA_RUNTIME_LIBRARY None)
