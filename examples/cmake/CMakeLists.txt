cmake_minimum_required(VERSION 3.21)
project(gate LANGUAGES C)

find_package(Kernsmith REQUIRED)
kernsmith_add_library(gates SPEC gates.yaml)
kernsmith_install(gates)

add_executable(gate main.c)
# The second gives the program CUDA's own functions.
target_link_libraries(gate PRIVATE gates gates::cudart)
