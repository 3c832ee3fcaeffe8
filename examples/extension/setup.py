"""The extension needs tcore's headers, and no library to link to."""

from setuptools import Extension, setup

import tcore

kernels = Extension(
    "snake._kernels",
    ["kernels.cpp"],
    include_dirs=[tcore.get_include()],
    extra_compile_args=["-std=c++20"],
)
setup(ext_modules=[kernels])
