cmake_minimum_required(VERSION 3.22...4.0)
project(tcore LANGUAGES CXX)

option(TCORE_EMULATE_ISAS "Compile every vector width for the baseline, for testing" OFF)

# An sdist carries its own copy of the generator.
if(EXISTS "${PROJECT_SOURCE_DIR}/codegen")
  include(codegen/extension.cmake)
else()
  include(../../codegen/extension.cmake)
endif()
generate_from_schema(tcore)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS native/*.cpp)
file(GLOB_RECURSE generated_sources "${GENERATED}/*.cpp")
list(APPEND sources ${generated_sources})
set(isa_sources ${sources})
set(python_sources ${sources})
list(FILTER isa_sources INCLUDE REGEX "/isa/[^/]*$")
list(FILTER python_sources INCLUDE REGEX "/python/[^/]*$")
list(REMOVE_ITEM sources ${isa_sources} ${python_sources})

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE include native "${GENERATED}")
target_link_libraries(settings INTERFACE common_settings)
if(TCORE_EMULATE_ISAS)
  # Only the choice of instruction set differs on x86-64, so other objects can come from a cache.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(native/cpu/isa.cpp PROPERTIES COMPILE_DEFINITIONS TC_EMULATE_ISAS)
  else()
    target_compile_definitions(settings INTERFACE TC_EMULATE_ISAS)
  endif()
endif()

add_library(portable OBJECT ${sources})
target_link_libraries(portable PRIVATE settings)
target_compile_options(portable PRIVATE -O2)
# Plain loops, such as pointwise ones on integers, rely on the compiler to vectorise them.
file(GLOB pointwise_sources "${GENERATED}/generated/*_pointwise.cpp")
if(NOT TCORE_SANITIZE)
  set_source_files_properties(${pointwise_sources} native/cpu/rows.cpp native/cpu/places.cpp
                              PROPERTIES COMPILE_OPTIONS -O3)
endif()

nanobind_add_module(_C NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE ${python_sources})
target_compile_options(_C PRIVATE -O2)
find_package(Threads REQUIRED)
target_link_libraries(_C PRIVATE settings portable Threads::Threads)

# The linker keeps the first copy of an inline function, so narrower sets must come first.
function(add_instruction_set name bytes)
  add_library(${name} OBJECT ${isa_sources})
  target_link_libraries(${name} PRIVATE settings)
  target_compile_definitions(${name} PRIVATE TC_ISA=${name} TC_VECTOR_BYTES=${bytes})
  if(NOT TCORE_EMULATE_ISAS)
    target_compile_options(${name} PRIVATE ${ARGN})
  endif()
  target_link_libraries(_C PRIVATE ${name})
endfunction()

add_instruction_set(baseline 16)
if(TCORE_EMULATE_ISAS OR CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 32 -mavx2 -mfma -mf16c)
  add_instruction_set(avx512 64 -mavx2 -mfma -mf16c -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()

install(TARGETS _C LIBRARY DESTINATION tcore)
install(DIRECTORY "${GENERATED}/python/" DESTINATION tcore PATTERN __pycache__ EXCLUDE)
install(DIRECTORY include DESTINATION tcore)
