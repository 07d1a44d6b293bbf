# What `find_package(Kernsmith)` defines. docs/build-systems.md is the manual.

# kernsmith_add_library(NAME [STATIC|SHARED] SPEC file [EXCLUDE_FROM_ALL] [ARCHS arch...]
#                       [SET name=value...] [ONLY glob...] [SKIP glob...] [USAGE file...]
#                       [DEPENDS item...])
function(kernsmith_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED;EXCLUDE_FROM_ALL" SPEC
    "ARCHS;SET;ONLY;SKIP;USAGE;DEPENDS")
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
  cmake_path(ABSOLUTE_PATH arg_SPEC OUTPUT_VARIABLE spec)
  foreach(path "${spec}" "${CMAKE_CURRENT_BINARY_DIR}" "${Kernsmith_EXECUTABLE}")
    _kernsmith_require_plain("${path}")
  endforeach()

  if(NOT DEFINED arg_ARCHS)
    _kernsmith_project_archs(arg_ARCHS)
  endif()
  set(options "")
  _kernsmith_append(options --arch= ${arg_ARCHS})
  _kernsmith_append(options --set= ${arg_SET})
  _kernsmith_append(options --only= ${arg_ONLY})
  _kernsmith_append(options --skip= ${arg_SKIP})
  foreach(usage IN LISTS arg_USAGE)
    cmake_path(ABSOLUTE_PATH usage)
    _kernsmith_require_plain("${usage}")
    _kernsmith_append(options --usage= "${usage}")
  endforeach()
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
  _kernsmith_environment(environment jobserver)
  set(settings "${name}.kernsmith/settings-$<CONFIG>.txt")
  set(products "${out}/lib/lib${library}.a" "${out}/lib/lib${library}.so"
    "${out}/python/${library}.py" ${headers})
  set(forget "")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    # CMake adds each depfile to this list, so a deleted header would force every later build.
    set(forget COMMAND "${CMAKE_COMMAND}" -E rm -f
      "CMakeFiles/${name}_build.dir/compiler_depend.internal")
  endif()
  # Unchanged files keep their times, so only the depfile shows when the command last ran.
  add_custom_command(OUTPUT "${out}/inputs.d" BYPRODUCTS ${products}
    COMMAND env ${environment} "${Kernsmith_EXECUTABLE}" build "${spec}" ${options}
      "--cmake-settings=${settings}" "--out=${folder}" "--depfile=${folder}/inputs.d"
    ${forget}
    DEPENDS "${spec}" "${Kernsmith_EXECUTABLE}" "${CMAKE_CURRENT_BINARY_DIR}/${settings}"
      ${arg_DEPENDS}
    DEPFILE "${out}/inputs.d"
    COMMENT "Building the CUDA kernels of ${name}"
    ${jobserver} USES_TERMINAL VERBATIM)
  set(all ALL)
  if(arg_EXCLUDE_FROM_ALL)
    set(all "")
  endif()
  add_custom_target(${name}_build ${all} DEPENDS "${out}/inputs.d")
  # A directory's settings also hold for the targets that came before them.
  cmake_language(EVAL CODE
    "cmake_language(DEFER CALL _kernsmith_write_settings ${name}_build [[${settings}]])")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    # Unlike Ninja, make does not notice that a byproduct is gone.
    add_custom_target(${name}_build_check VERBATIM
      COMMAND sh -c [[ls "$@" >/dev/null 2>&1 || rm -f "$0"]] "${out}/inputs.d" ${products})
    add_dependencies(${name}_build ${name}_build_check)
  endif()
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
  if(arg_SHARED OR (BUILD_SHARED_LIBS AND NOT arg_STATIC))
    add_library(${name} ALIAS ${name}::shared)
  else()
    add_library(${name} ALIAS ${name}::static)
  endif()
endfunction()

# Lists in `file` the compiler arguments that a source in this directory would get, one to a line.
# Through a file, no shell and no generator reads them, and it is written only when they change.
function(_kernsmith_write_settings target file)
  get_property(enabled GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(language "")
  foreach(candidate C CXX CUDA)
    if(candidate IN_LIST enabled)
      set(language ${candidate})
    endif()
  endforeach()
  set(condition "")
  if(language)
    set(condition CONDITION "$<COMPILE_LANGUAGE:${language}>")
  endif()

  get_directory_property(definitions COMPILE_DEFINITIONS)
  get_directory_property(includes INCLUDE_DIRECTORIES)
  if(CMAKE_INCLUDE_CURRENT_DIR)
    list(PREPEND includes "${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  get_directory_property(options COMPILE_OPTIONS)
  set(lines "")
  foreach(kind IN ITEMS definitions includes options)
    set_property(TARGET ${target} PROPERTY _kernsmith_${kind} "${${kind}}")
    set(${kind} "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},_kernsmith_${kind}>>")
    set(${kind} "$<FILTER:${${kind}},INCLUDE,.>")
  endforeach()
  # Each item follows its option, and an empty list must leave no option behind.
  string(APPEND lines "$<$<NOT:$<STREQUAL:${definitions},>>:-D$<JOIN:${definitions},\n-D>\n>")
  string(APPEND lines "$<$<NOT:$<STREQUAL:${includes},>>:-I$<JOIN:${includes},\n-I>\n>")

  # A build type may define NDEBUG, which can change a layout as any other macro can.
  set_property(TARGET ${target} PROPERTY _kernsmith_flags "${CMAKE_${language}_FLAGS}")
  string(APPEND lines "SHELL:$<TARGET_PROPERTY:${target},_kernsmith_flags>")
  set(configurations ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
  list(REMOVE_DUPLICATES configurations)
  foreach(configuration IN LISTS configurations)
    string(TOUPPER "${configuration}" upper)
    set(property _kernsmith_flags_${upper})
    set_property(TARGET ${target} PROPERTY ${property} "${CMAKE_${language}_FLAGS_${upper}}")
    string(APPEND lines "$<$<CONFIG:${configuration}>: $<TARGET_PROPERTY:${target},${property}>>")
  endforeach()
  file(GENERATE OUTPUT "${file}" CONTENT "${lines}\n$<JOIN:${options},\n>\n" ${condition}
    TARGET ${target})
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

# CMake would split the text, or have it expanded by the generator or the shell.
function(_kernsmith_require_plain text)
  string(REGEX REPLACE "[^[]" "" opening "${text}")
  string(REGEX REPLACE "[^]]" "" closing "${text}")
  string(REPLACE "]" "[" closing "${closing}")
  if(text MATCHES "[;\n]|[$][<(]" OR NOT opening STREQUAL closing)
    message(FATAL_ERROR "${caller}: CMake cannot pass on a semicolon, a line break, $<, $( or an "
      "unmatched square bracket, as in\n  ${text}")
  endif()
endfunction()

# Appends each further argument, after `prefix`, to the list called `list`.
function(_kernsmith_append list prefix)
  foreach(value IN LISTS ARGN)
    _kernsmith_require_plain("${value}")
    list(APPEND ${list} "${prefix}${value}")
  endforeach()
  set(${list} "${${list}}" PARENT_SCOPE)
endfunction()

function(_kernsmith_append_launcher list)
  set(words "")
  foreach(word IN LISTS CMAKE_CUDA_COMPILER_LAUNCHER)
    string(REPLACE "'" "'\\''" word "${word}")
    string(APPEND words " '${word}'")
  endforeach()
  _kernsmith_append(${list} --launcher= ${words})
  set(${list} "${${list}}" PARENT_SCOPE)
endfunction()

function(_kernsmith_describe spec options result)
  if(CMAKE_CUDA_COMPILER AND NOT CMAKE_CUDA_COMPILER_ID STREQUAL "Clang")
    list(GET CMAKE_CUDA_COMPILER 0 nvcc)
    _kernsmith_append(options --nvcc= "${nvcc}")
  elseif(CUDAToolkit_NVCC_EXECUTABLE)
    _kernsmith_append(options --nvcc= "${CUDAToolkit_NVCC_EXECUTABLE}")
  elseif(CUDAToolkit_ROOT)
    _kernsmith_append(options --nvcc= "${CUDAToolkit_ROOT}")
  elseif(Kernsmith_NVCC)
    _kernsmith_append(options --nvcc= "${Kernsmith_NVCC}")
  endif()
  # The build repeats any warnings.
  execute_process(COMMAND "${Kernsmith_EXECUTABLE}" cmake describe "${spec}" ${options}
    OUTPUT_VARIABLE description ERROR_VARIABLE errors RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    # FATAL_ERROR would reflow the quoted lines of the spec.
    message(NOTICE "${errors}")
    message(FATAL_ERROR "${caller}: kernsmith failed (${status}); its message is above")
  endif()
  set(${result} "${description}" PARENT_SCOPE)
endfunction()

# CMAKE_CUDA_ARCHITECTURES in Kernsmith's spelling, or nothing unless the user chose it.
function(_kernsmith_project_archs result)
  set(archs "${CMAKE_CUDA_ARCHITECTURES}")
  get_property(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  set(cached "$CACHE{CMAKE_CUDA_ARCHITECTURES}")
  # Enabling CUDA caches nvcc's own default, which must not replace the spec's architectures.
  if(CMAKE_CUDA_COMPILER_LOADED AND "${help}" STREQUAL "CUDA architectures"
      AND cached MATCHES "^(52|75)$")
    # While the cache entry is empty, only a variable of the project's shows.
    set_property(CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY VALUE "")
    set(archs "${CMAKE_CUDA_ARCHITECTURES}")
    set_property(CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY VALUE "${cached}")
  endif()
  if(NOT archs)
    set(archs "")
  elseif(archs STREQUAL "all" AND CMAKE_CUDA_ARCHITECTURES_ALL)
    set(archs "${CMAKE_CUDA_ARCHITECTURES_ALL}")
  elseif(archs STREQUAL "all-major" AND CMAKE_CUDA_ARCHITECTURES_ALL_MAJOR)
    set(archs "${CMAKE_CUDA_ARCHITECTURES_ALL_MAJOR}")
  endif()
  # To CMake, a bare number means machine code and PTX.
  list(TRANSFORM archs APPEND +PTX REGEX "^[0-9]+[af]?$")
  set(${result} "${archs}" PARENT_SCOPE)
endfunction()

# The build's variables, and the keywords that hand it make's jobserver.
function(_kernsmith_environment variables_result keywords_result)
  set(variables "")
  set(keywords "")
  if(CMAKE_CUDA_HOST_COMPILER)
    _kernsmith_append(variables NVCC_CCBIN= "${CMAKE_CUDA_HOST_COMPILER}")
  elseif(CMAKE_CXX_COMPILER)
    _kernsmith_append(variables CXX= "${CMAKE_CXX_COMPILER}")
  endif()
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.28)
    set(keywords JOB_SERVER_AWARE TRUE)
  elseif(CMAKE_GENERATOR STREQUAL "Unix Makefiles")
    # make shares its jobserver with any line that mentions this variable.
    list(APPEND variables "MAKE=$(MAKE)")
  endif()
  set(${variables_result} "${variables}" PARENT_SCOPE)
  set(${keywords_result} "${keywords}" PARENT_SCOPE)
endfunction()
