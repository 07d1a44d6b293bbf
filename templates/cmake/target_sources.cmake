# Adds a spec's units to the project's own target. docs/your-build.md is the manual.

# kernsmith_target_sources(TARGET SPEC file [SET name=value...] [ONLY glob...] [SKIP glob...]
#                          [USAGE file...] [DEPENDS item...])
function(kernsmith_target_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" SPEC "SET;ONLY;SKIP;USAGE;DEPENDS")
  set(caller "kernsmith_target_sources(${target})")
  if(NOT TARGET ${target})
    message(FATAL_ERROR "${caller}: there is no such target; call add_library or add_executable first")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_SPEC)
    message(FATAL_ERROR "${caller}: give the spec, as in SPEC kernels.yaml")
  endif()
  set(arg_ARCHS "")
  _kernsmith_spec_options(spec options)
  get_property(calls TARGET ${target} PROPERTY _kernsmith_calls)
  list(LENGTH calls call)
  set_property(TARGET ${target} APPEND PROPERTY _kernsmith_calls ${call})
  foreach(fact spec options arg_DEPENDS)
    set_property(TARGET ${target} PROPERTY _kernsmith_${fact}_${call} "${${fact}}")
  endforeach()
  # The target may yet be given its architectures.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _kernsmith_add_sources ${target} ${call})")
endfunction()

function(_kernsmith_add_sources target call)
  set(caller "kernsmith_target_sources(${target})")
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR "${caller}: the target compiles the units, so call enable_language(CUDA)")
  endif()
  foreach(fact spec options arg_DEPENDS)
    get_property(${fact} TARGET ${target} PROPERTY _kernsmith_${fact}_${call})
  endforeach()
  get_property(archs TARGET ${target} PROPERTY CUDA_ARCHITECTURES)
  _kernsmith_spell_archs("${archs}" archs)
  _kernsmith_append(options --arch= ${archs})
  list(APPEND options --sources-only)
  _kernsmith_describe("${spec}" "${options}" description)
  # Sets the variables of templates/cmake/sources.cmake.
  cmake_language(EVAL CODE "${description}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${spec_files} "${Kernsmith_EXECUTABLE}")

  set(step ${target}_${library}_sources)
  if(TARGET ${step})
    message(FATAL_ERROR "${caller}: the target already has a spec named ${library}")
  endif()
  set(folder "${target}.kernsmith/${library}")
  set(out "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
  set(settings "${target}.kernsmith/${library}-settings-$<CONFIG>.txt")
  list(TRANSFORM stubs PREPEND "${out}/")
  list(TRANSFORM headers PREPEND "${out}/")
  set(products ${headers} ${stubs})
  foreach(unit IN LISTS units)
    set(source "${out}/src/${unit}.cu")
    list(APPEND products "${source}")
    target_sources(${target} PRIVATE "${source}")
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target}
      PROPERTY COMPILE_OPTIONS ${flags_of_${unit}})
  endforeach()
  set_property(SOURCE ${products} TARGET_DIRECTORY ${target} PROPERTY GENERATED TRUE)
  if(stubs)
    # Of several weak definitions a linker takes the first, so the stubs follow every other source.
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==]
      CALL set_property TARGET ${target} APPEND PROPERTY SOURCES [==[${stubs}]==])")
  endif()

  # Only the build knows the target's settings, and so which units a recording leaves empty.
  list(APPEND options --keep-empty)
  _kernsmith_append_nvcc(options)
  _kernsmith_add_step(${step} generate "Generating the CUDA sources of ${library}")
  _kernsmith_write_settings(${step} "${settings}" FALSE ${target})
  add_dependencies(${target} ${step})
  _kernsmith_add_requirements()
endfunction()

# Reads the variables of `_kernsmith_add_sources`.
function(_kernsmith_add_requirements)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${out}/include>"
    PRIVATE ${include_dirs})
  if(kernel_flags AND CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA"
      AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    # Without these, one file cannot launch a kernel template that another instantiates.
    target_compile_options(${target} PUBLIC
      "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:${kernel_flags}>>")
  endif()
  if(is_relocatable)
    set_property(TARGET ${target} PROPERTY CUDA_SEPARABLE_COMPILATION TRUE)
  endif()
  # target_link_libraries would clash with the signature that the project uses for this target.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
  target_link_directories(${target} PUBLIC ${library_dirs})
  if(linker_options)
    list(JOIN linker_options "," linker_options)
    target_link_options(${target} PRIVATE "$<HOST_LINK:LINKER:${linker_options}>")
  endif()
endfunction()
