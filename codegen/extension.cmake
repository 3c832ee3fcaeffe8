# What the builds of all native packages share: the tools, the compiler's settings, the generator.

option(TCORE_WERROR "Treat the compiler's warnings as errors" OFF)
option(TCORE_SANITIZE "Check memory accesses and undefined behaviour, for testing" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

add_library(common_settings INTERFACE)
target_compile_options(common_settings INTERFACE
  -Wall -Wextra -Wno-psabi -Wno-invalid-offsetof $<$<BOOL:${TCORE_WERROR}>:-Werror>
  # Storages are read as any dtype, and integer tensors wrap on overflow.
  -fno-strict-aliasing -fwrapv -fno-math-errno)
if(TCORE_SANITIZE)
  # These follow each target's own options, so -O1 and -g1 win.
  target_compile_options(common_settings INTERFACE -O1 -g1 -fno-omit-frame-pointer
    -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  target_compile_definitions(common_settings INTERFACE TC_SANITIZE)
  target_link_options(common_settings INTERFACE -fsanitize=address,undefined)
endif()

set(GENERATED "${CMAKE_BINARY_DIR}/schema")
set(CODEGEN "${CMAKE_CURRENT_LIST_DIR}")

# Runs while configuring, because the schema decides which files there are to compile.
function(generate_from_schema target)
  file(GLOB inputs CONFIGURE_DEPENDS "${CODEGEN}/*.py" "${CODEGEN}/ops/*" "${CODEGEN}/templates/*")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -B -m codegen ${target} "${GENERATED}"
    WORKING_DIRECTORY "${CODEGEN}/.."
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()
