cmake_minimum_required(VERSION 3.22...4.0)
project(tautograd LANGUAGES CXX)

# An sdist carries its own copies of the generator and of tcore's headers.
if(EXISTS "${PROJECT_SOURCE_DIR}/codegen")
  include(codegen/extension.cmake)
  set(tcore_headers include)
else()
  include(../../codegen/extension.cmake)
  set(tcore_headers ../tcore/include)
endif()
generate_from_schema(tautograd)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_C NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
  ${sources} "${GENERATED}/generated/rules.cpp")
target_include_directories(_C PRIVATE native ${tcore_headers})
target_compile_options(_C PRIVATE -O2)
target_link_libraries(_C PRIVATE common_settings)

install(TARGETS _C LIBRARY DESTINATION tautograd)
install(DIRECTORY "${GENERATED}/python/" DESTINATION tautograd PATTERN __pycache__ EXCLUDE)
