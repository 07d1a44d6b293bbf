# What the functions of `find_package(Kernsmith)` share.

# Reads the caller's `arg_SPEC`, `arg_ARCHS`, `arg_SET`, `arg_ONLY`, `arg_SKIP` and `arg_USAGE`.
function(_kernsmith_spec_options spec_result options_result)
  cmake_path(ABSOLUTE_PATH arg_SPEC OUTPUT_VARIABLE spec)
  foreach(path "${spec}" "${CMAKE_CURRENT_BINARY_DIR}" "${Kernsmith_EXECUTABLE}")
    _kernsmith_require_plain("${path}")
  endforeach()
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
  set(${spec_result} "${spec}" PARENT_SCOPE)
  set(${options_result} "${options}" PARENT_SCOPE)
endfunction()

# Adds the target `step`, which runs one of Kernsmith's commands whenever an input has changed. It
# reads the caller's `spec`, `options`, `settings`, `folder`, `out`, `products` and `arg_DEPENDS`.
function(_kernsmith_add_step step command comment)
  _kernsmith_environment(environment jobserver)
  set(forget "")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    # CMake adds each depfile to this list, so a deleted header would force every later build.
    set(forget COMMAND "${CMAKE_COMMAND}" -E rm -f "CMakeFiles/${step}.dir/compiler_depend.internal")
  endif()
  # Unchanged files keep their times, so only the depfile shows when the command last ran.
  add_custom_command(OUTPUT "${out}/inputs.d" BYPRODUCTS ${products}
    COMMAND env ${environment} "${Kernsmith_EXECUTABLE}" ${command} "${spec}" ${options}
      "--cmake-settings=${settings}" "--out=${folder}" "--depfile=${folder}/inputs.d"
    ${forget}
    DEPENDS "${spec}" "${Kernsmith_EXECUTABLE}" "${CMAKE_CURRENT_BINARY_DIR}/${settings}"
      ${arg_DEPENDS}
    DEPFILE "${out}/inputs.d"
    COMMENT "${comment}"
    ${jobserver} USES_TERMINAL VERBATIM)
  add_custom_target(${step} ${ARGN} DEPENDS "${out}/inputs.d")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    # Unlike Ninja, make does not notice that a byproduct is gone.
    add_custom_target(${step}_check VERBATIM
      COMMAND sh -c [[ls "$@" >/dev/null 2>&1 || rm -f "$0"]] "${out}/inputs.d" ${products})
    add_dependencies(${step} ${step}_check)
  endif()
endfunction()

# Lists in `file`, one to a line, the compiler arguments of the targets that follow `has_directory`.
# If that is true, the list also has what this directory and those targets give to other code.
# Through a file, no shell and no generator reads them, and it is written only when they change.
function(_kernsmith_write_settings target file has_directory)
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

  set(definitions "")
  set(includes "")
  set(options "")
  if(has_directory)
    get_directory_property(definitions COMPILE_DEFINITIONS)
    get_directory_property(includes INCLUDE_DIRECTORIES)
    get_directory_property(options COMPILE_OPTIONS)
  endif()
  if(CMAKE_INCLUDE_CURRENT_DIR)
    list(PREPEND includes "${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  set(lines "")
  set(kinds definitions includes options)
  set(properties COMPILE_DEFINITIONS INCLUDE_DIRECTORIES COMPILE_OPTIONS)
  foreach(kind property IN ZIP_LISTS kinds properties)
    set_property(TARGET ${target} PROPERTY _kernsmith_${kind} "${${kind}}")
    set(${kind} "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},_kernsmith_${kind}>>")
    foreach(other IN LISTS ARGN)
      string(APPEND ${kind} ";$<TARGET_PROPERTY:${other},${property}>")
      if(has_directory)
        string(APPEND ${kind} ";$<TARGET_PROPERTY:${other},INTERFACE_${property}>")
      endif()
    endforeach()
    set(${kind} "$<FILTER:${${kind}},INCLUDE,.>")
  endforeach()
  foreach(other IN LISTS ARGN)
    string(APPEND lines "-std=c++$<TARGET_PROPERTY:${other},CUDA_STANDARD>\n")
    foreach(year 20 23)
      string(APPEND lines "$<$<IN_LIST:cuda_std_${year},"
        "$<TARGET_PROPERTY:${other},COMPILE_FEATURES>>:-std=c++${year}\n>")
    endforeach()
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

# Appends the project's own nvcc, if it has one.
function(_kernsmith_append_nvcc list)
  set(options "${${list}}")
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
  set(${list} "${options}" PARENT_SCOPE)
endfunction()

function(_kernsmith_describe spec options result)
  _kernsmith_append_nvcc(options)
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
  _kernsmith_spell_archs("${archs}" archs)
  set(${result} "${archs}" PARENT_SCOPE)
endfunction()

function(_kernsmith_spell_archs archs result)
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
