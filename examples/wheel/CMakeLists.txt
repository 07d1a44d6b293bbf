cmake_minimum_required(VERSION 3.21)
project(activations LANGUAGES NONE)

find_package(Kernsmith REQUIRED)
kernsmith_add_library(gates SHARED SPEC gates.yaml)
kernsmith_install(gates PYTHON activations)
