cmake_minimum_required(VERSION 3.16)
project(sample LANGUAGES ASC CXX)
set(FACTOR 3 CACHE STRING "What the kernel multiplies by")

function(add_sample file)
    get_filename_component(name ${file} NAME_WE)
    add_executable(${name} ${file} src/checking.cpp)
    target_include_directories(${name} PRIVATE include)
    target_compile_definitions(${name} PRIVATE FACTOR=${FACTOR})
endfunction()

add_sample(scale.asc)
