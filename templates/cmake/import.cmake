# Sets `cuda_include` and `cuda_lib` from the first toolkit of the library's major version.
function(_kernsmith_find_toolkit)
  set(cuda_include "" PARENT_SCOPE)
  set(cuda_lib "" PARENT_SCOPE)
  foreach(root "${CUDAToolkit_TARGET_DIR}" "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}"
      "${CUDAToolkit_ROOT}" "$ENV{CUDAToolkit_ROOT}"
      {{ self::cmake_path(usage.toolkit()) }}
      "$ENV{CUDA_HOME}" "$ENV{CUDA_PATH}" /usr/local/cuda "$ENV{CONDA_PREFIX}" /usr)
    foreach(base "${root}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux" "${root}/targets/sbsa-linux"
        "${root}")
      set(header "${base}/include/cuda_runtime_api.h")
      if(root STREQUAL "" OR NOT EXISTS "${header}")
        continue()
      endif()
      file(STRINGS "${header}" matches
        REGEX "define +CUDART_VERSION +{{ usage.toolchain.version.0 }}[0-9][0-9][0-9]")
      foreach(lib lib64 lib "lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu")
        if(matches AND EXISTS "${base}/${lib}/{{ usage.cudart }}")
          set(cuda_include "${base}/include" PARENT_SCOPE)
          set(cuda_lib "${base}/${lib}" PARENT_SCOPE)
          return()
        endif()
      endforeach()
    endforeach()
  endforeach()
endfunction()

# Defines `shared` and, if there is a toolkit, `static` and `cudart`.
function(_kernsmith_import namespace lib include)
  _kernsmith_find_toolkit()
  set(includes "${include}")
{%- for folder in usage.headers %}
  if(IS_DIRECTORY {{ self::cmake_path(folder) }})
    list(APPEND includes {{ self::cmake_path(folder) }})
  endif()
{%- endfor %}
{%- if usage.exports_cxx() %}
  list(APPEND includes ${cuda_include})
{%- endif %}

  add_library(${namespace}::shared SHARED IMPORTED)
  set_target_properties(${namespace}::shared PROPERTIES
    IMPORTED_LOCATION "${lib}/lib{{ usage.plan.name }}.so"
    IMPORTED_SONAME lib{{ usage.plan.name }}.so
{%- if usage.needs_driver() %}
    INTERFACE_LINK_OPTIONS LINKER:--allow-shlib-undefined
{%- endif %}
    INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  if(cuda_lib STREQUAL "")
    return()
  endif()

  add_library(${namespace}::cudart INTERFACE IMPORTED)
  target_include_directories(${namespace}::cudart INTERFACE "${cuda_include}")
  target_link_libraries(${namespace}::cudart INTERFACE
    "${cuda_lib}/{{ usage.cudart }}" {{ libraries::SYSTEM.join(" ") }})
{%- if usage.has_shared_cudart() %}
  target_link_libraries(${namespace}::shared INTERFACE ${namespace}::cudart)
{%- endif %}

  add_library(${namespace}::static STATIC IMPORTED)
  set_target_properties(${namespace}::static PROPERTIES
    IMPORTED_LOCATION "${lib}/lib{{ usage.plan.name }}.a"
    INTERFACE_INCLUDE_DIRECTORIES "${includes}")
  target_link_libraries(${namespace}::static INTERFACE
    {% for library in usage.named %}-l{{ library }} {% endfor %}${namespace}::cudart
    {%- for library in usage.system %} -l{{ library }}{% endfor %})
{%- if !usage.named.is_empty() %}
  target_link_directories(${namespace}::static INTERFACE
    {% for folder in usage.folders %}{{ self::cmake_path(folder) }} {% endfor %}"${cuda_lib}")
  # A link directory would join the run path, and a stub must never be loaded.
  target_link_options(${namespace}::static INTERFACE "-L${cuda_lib}/stubs")
{%- endif %}
endfunction()
