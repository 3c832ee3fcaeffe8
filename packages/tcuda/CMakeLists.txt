cmake_minimum_required(VERSION 3.22...4.0)
project(tcuda LANGUAGES CXX)

# An sdist carries its own copies of the generator and of what it needs from tcore.
if(EXISTS "${PROJECT_SOURCE_DIR}/codegen")
  include(codegen/extension.cmake)
  set(tcore tcore)
else()
  include(../../codegen/extension.cmake)
  set(tcore ../tcore)
endif()
generate_from_schema(tcuda)

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import importlib.metadata as m; print(m.distribution('nvidia-cuda-runtime').locate_file('nvidia/cu13/include'), end='')"
  OUTPUT_VARIABLE cuda_headers
  COMMAND_ERROR_IS_FATAL ANY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_C NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE
  ${sources} "${GENERATED}/generated/kernels.cpp")
target_include_directories(_C PRIVATE native src/tcuda ${tcore}/include)
target_include_directories(_C SYSTEM PRIVATE "${cuda_headers}")
target_compile_options(_C PRIVATE -O2)
target_link_libraries(_C PRIVATE common_settings ${CMAKE_DL_LIBS})

install(TARGETS _C LIBRARY DESTINATION tcuda)
# Kernels use tcore's own number types and scalar functions, so that each has one definition.
install(FILES ${tcore}/native/tensor/numbers.h ${tcore}/native/tensor/float8.h
        DESTINATION tcuda/shared/tensor)
install(DIRECTORY ${tcore}/native/cpu/scalar ${tcore}/native/cpu/special
        DESTINATION tcuda/shared/cpu REGEX "/(kernel|complex_library|piecewise).h$" EXCLUDE)
