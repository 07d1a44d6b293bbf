cmake_minimum_required(VERSION 3.21)
project(linked CXX CUDA)
find_package(Kernsmith REQUIRED)

add_executable(program main.cpp project.cu)
set_target_properties(program PROPERTIES
  CUDA_ARCHITECTURES 90-real CUDA_SEPARABLE_COMPILATION ON CUDA_RUNTIME_LIBRARY None)
target_link_libraries(program PRIVATE ${STAND_IN})
kernsmith_target_sources(program SPEC spec.yaml)
