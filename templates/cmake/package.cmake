{%- let name = usage.plan.name.as_str() -%}
# {{ usage.banner() }}
cmake_policy(VERSION 3.21)

{% include "cmake/import.cmake" %}

# Sets `_kernsmith_problem` if the package cannot give what was asked for.
function(_kernsmith_load here)
  get_filename_component(here "${here}" REALPATH)
  get_filename_component(lib "${here}/../.." ABSOLUTE)
  get_filename_component(include "${lib}/{{ usage.include_from_lib }}" ABSOLUTE)
  foreach(file "${lib}/lib{{ name }}.a" "${lib}/lib{{ name }}.so" "${include}/{{ name }}.h")
    if(NOT EXISTS "${file}")
      set(_kernsmith_problem "${file} is missing; build the library again." PARENT_SCOPE)
      return()
    endif()
  endforeach()
  if(NOT TARGET {{ name }}::shared)
    _kernsmith_import({{ name }} "${lib}" "${include}")
  endif()

  set(no_toolkit "{{ name }}::static and {{ name }}::cudart need {{ usage.cudart }} of CUDA \
{{ usage.toolchain.version.0 }}; set CUDAToolkit_ROOT to such a toolkit.")
  if(NOT TARGET {{ name }}::static AND NOT {{ name }}_FIND_QUIETLY)
    message(STATUS "${no_toolkit}")
  endif()
  foreach(component IN LISTS {{ name }}_FIND_COMPONENTS)
    if(TARGET {{ name }}::${component})
      set({{ name }}_${component}_FOUND TRUE PARENT_SCOPE)
    elseif({{ name }}_FIND_REQUIRED_${component} AND component MATCHES "^(static|cudart)$")
      set(_kernsmith_problem "${no_toolkit}" PARENT_SCOPE)
    elseif({{ name }}_FIND_REQUIRED_${component})
      set(_kernsmith_problem "Its components are static, shared and cudart." PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

_kernsmith_load("${CMAKE_CURRENT_LIST_DIR}")
if(DEFINED _kernsmith_problem)
  set({{ name }}_FOUND FALSE)
  set({{ name }}_NOT_FOUND_MESSAGE "${_kernsmith_problem}")
  unset(_kernsmith_problem)
endif()
