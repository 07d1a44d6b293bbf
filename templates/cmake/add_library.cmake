# Builds a spec as a library of its own, and installs it. docs/build-systems.md is the manual.

# kernsmith_add_library(NAME [STATIC|SHARED] SPEC file [EXCLUDE_FROM_ALL] [ARCHS arch...]
#                       [SET name=value...] [ONLY glob...] [SKIP glob...] [USAGE file...]
#                       [SETTINGS_FROM target...] [DEPENDS item...])
function(kernsmith_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED;EXCLUDE_FROM_ALL" SPEC
    "ARCHS;SET;ONLY;SKIP;USAGE;SETTINGS_FROM;DEPENDS")
  set(caller "kernsmith_add_library(${name})")
  if(NOT name MATCHES "^[A-Za-z0-9_][A-Za-z0-9_.+-]*$")
    message(FATAL_ERROR "${caller}: name the target with letters, digits and _ . + -")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_SPEC)
    message(FATAL_ERROR "${caller}: give the spec, as in SPEC kernels.yaml")
  elseif(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "${caller}: give STATIC or SHARED, not both")
  endif()
  if(NOT DEFINED arg_ARCHS)
    _kernsmith_project_archs(arg_ARCHS)
  endif()
  _kernsmith_spec_options(spec options)
  _kernsmith_describe("${spec}" "${options}" description)
  # Sets `library`, `nvcc`, `headers`, `spec_files` and the texts; defines `_kernsmith_import`.
  cmake_language(EVAL CODE "${description}")
  set(Kernsmith_NVCC "${nvcc}" CACHE FILEPATH "The nvcc for Kernsmith, unless the project has one")
  # These decide what a program must link.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${spec_files} "${Kernsmith_EXECUTABLE}")

  # An output folder holds one library, and the spec may be given a new name.
  set(folder "${name}.kernsmith/${library}")
  set(out "${CMAKE_CURRENT_BINARY_DIR}/${folder}")
  list(TRANSFORM headers PREPEND "${out}/include/")
  _kernsmith_append(options --nvcc= "${nvcc}")
  _kernsmith_append_launcher(options)
  set(linkage static)
  if(arg_SHARED OR (BUILD_SHARED_LIBS AND NOT arg_STATIC))
    set(linkage shared)
  else()
    # The program that links the archive may define what the instances call.
    list(APPEND options --allow-undefined)
  endif()
  set(products "${out}/lib/lib${library}.a" "${out}/lib/lib${library}.so"
    "${out}/python/${library}.py" ${headers})
  set(all ALL)
  if(arg_EXCLUDE_FROM_ALL)
    set(all "")
  endif()
  set(settings "${name}.kernsmith/settings-$<CONFIG>.txt")
  _kernsmith_add_step(${name}_build build "Building the CUDA kernels of ${name}" ${all})
  # A directory's settings also hold for the targets that came before them.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _kernsmith_write_settings ${name}_build
    [[${settings}]] TRUE ${arg_SETTINGS_FROM})")
  foreach(fact library out headers config_text pc_text static_pc_text)
    set_property(TARGET ${name}_build PROPERTY _kernsmith_${fact} "${${fact}}")
  endforeach()

  # CMake wants an imported target's headers' folder before anything is built.
  file(MAKE_DIRECTORY "${out}/include")
  _kernsmith_import(${name} "${out}/lib" "${out}/include")
  if(NOT TARGET ${name}::cudart)
    message(FATAL_ERROR "${caller}: found no CUDA runtime for ${nvcc}; set CUDAToolkit_ROOT")
  endif()
  set_target_properties(${name}::static ${name}::shared ${name}::cudart
    PROPERTIES IMPORTED_GLOBAL TRUE)
  # Under `export: cxx` these name the project's own headers, whose warnings should show.
  set_target_properties(${name}::static ${name}::shared PROPERTIES SYSTEM FALSE)
  add_dependencies(${name}::static ${name}_build)
  add_dependencies(${name}::shared ${name}_build)
  add_library(${name} ALIAS ${name}::${linkage})
endfunction()

# kernsmith_install(NAME [PYTHON folder] [COMPONENT component])
function(kernsmith_install name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PYTHON;COMPONENT" "")
  set(caller "kernsmith_install(${name})")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${caller}: ${arg_KEYWORDS_MISSING_VALUES} needs a value")
  elseif(NOT TARGET ${name}_build)
    message(FATAL_ERROR "${caller}: call kernsmith_add_library(${name} ...) first")
  endif()
  foreach(fact library out headers config_text pc_text static_pc_text)
    get_property(${fact} TARGET ${name}_build PROPERTY _kernsmith_${fact})
  endforeach()
  set(component "")
  if(DEFINED arg_COMPONENT)
    set(component COMPONENT "${arg_COMPONENT}")
  endif()

  if(DEFINED arg_PYTHON)
    install(FILES "${out}/python/${library}.py" DESTINATION "${arg_PYTHON}" ${component})
    install(PROGRAMS "${out}/lib/lib${library}.so" DESTINATION "${arg_PYTHON}" ${component})
    return()
  endif()

  set(lib lib)
  set(include include)
  if(CMAKE_INSTALL_LIBDIR)
    set(lib "${CMAKE_INSTALL_LIBDIR}")
  endif()
  if(CMAKE_INSTALL_INCLUDEDIR)
    set(include "${CMAKE_INSTALL_INCLUDEDIR}")
  endif()
  cmake_path(ABSOLUTE_PATH lib BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE
    OUTPUT_VARIABLE full_lib)
  cmake_path(ABSOLUTE_PATH include BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE
    OUTPUT_VARIABLE include_from_lib)
  cmake_path(RELATIVE_PATH include_from_lib BASE_DIRECTORY "${full_lib}")

  install(FILES ${headers} DESTINATION "${include}" ${component})
  install(FILES "${out}/lib/lib${library}.a" DESTINATION "${lib}" ${component})
  install(PROGRAMS "${out}/lib/lib${library}.so" DESTINATION "${lib}" ${component})
  _kernsmith_install_text("${config_text}" "cmake/${library}" ${library}Config.cmake)
  string(REGEX REPLACE "[ '#]" "\\\\\\0" include_from_lib "${include_from_lib}")
  _kernsmith_install_text("${pc_text}" pkgconfig ${library}.pc)
  _kernsmith_install_text("${static_pc_text}" pkgconfig ${library}-static.pc)
endfunction()

# Reads the variables of `kernsmith_install`.
function(_kernsmith_install_text text folder file)
  string(REPLACE "@include_from_lib@" "${include_from_lib}" text "${text}")
  set(staged "${CMAKE_CURRENT_BINARY_DIR}/${name}.kernsmith/for-install/${file}")
  file(CONFIGURE OUTPUT "${staged}" CONTENT "@text@" @ONLY)
  install(FILES "${staged}" DESTINATION "${lib}/${folder}" ${component})
endfunction()
