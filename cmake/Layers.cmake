# One library for each folder of src/. Its arguments are what the layer may use, and then, after
# FOLDERS, its sub-folders from the bottom up: each may include those before it. "." is the layer's
# own folder, which comes first unless it is named. scripts/check-includes.mjs reads these calls.
function(sonde_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" FOLDERS)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${layer_UNPARSED_ARGUMENTS})
endfunction()

# Writes PREFIX_list.inc, with a line X(NAME) for each src/FOLDER/PREFIX_NAME.c. Where several
# folders use one prefix, a third argument stands for it in the name of the list.
function(sonde_list folder prefix)
    set(names ${prefix} ${ARGN})
    list(GET names -1 name)
    file(GLOB files CONFIGURE_DEPENDS src/${folder}/${prefix}_*.c)
    set(lines "")
    foreach(path ${files})
        string(REGEX REPLACE ".*/${prefix}_(.*)\\.c$" "X(\\1)\n" line ${path})
        string(APPEND lines ${line})
    endforeach()
    file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/${name}_list.inc CONTENT "${lines}")
endfunction()
