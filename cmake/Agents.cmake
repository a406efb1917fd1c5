# Builds a shared library for each sub-folder of src/agent, with the files of src/agent itself, and
# embeds them all in the library `agent`. The arguments are as for sonde_layer.
#
# An agent is linked against no C library, so that it asks for no symbol versions and loads into a
# program with an older glibc, or with musl. It needs libdl only for dlsym, before glibc 2.34.
include(CheckCCompilerFlag)

function(sonde_agents layer)
    cmake_parse_arguments(PARSE_ARGV 1 agents "" "" FOLDERS)
    file(GLOB shared CONFIGURE_DEPENDS src/${layer}/*.c)
    list(FILTER shared EXCLUDE REGEX "/arch_[^/]*$")
    list(APPEND shared src/${layer}/arch_${CMAKE_SYSTEM_PROCESSOR}.c)
    get_directory_property(options COMPILE_OPTIONS)
    list(FILTER options EXCLUDE REGEX "sanitize")
    list(APPEND options -O2 -g0 -fvisibility=hidden -fno-builtin -fno-plt -fno-lto
        -fasynchronous-unwind-tables -fno-stack-protector -U_FORTIFY_SOURCE)
    check_c_compiler_flag("-Werror -mno-outline-atomics" HAS_OUTLINE_ATOMICS)
    if(HAS_OUTLINE_ATOMICS)
        list(APPEND options -mno-outline-atomics)
    endif()

    set(source "#include \"agent/libraries.h\"\n")
    foreach(name ${agents_FOLDERS})
        file(GLOB own CONFIGURE_DEPENDS src/${layer}/${name}/*.c)
        add_library(sonde-${name} MODULE ${shared} ${own})
        set_target_properties(sonde-${name} PROPERTIES COMPILE_OPTIONS "${options}"
            LINK_OPTIONS "-nostdlib;-Wl,--build-id,-z,now,-z,nodelete,--no-as-needed;-l:libdl.so.2")
        set(file ${CMAKE_CURRENT_BINARY_DIR}/libsonde-${name}.so)
        string(APPEND source "AGENT_EMBED(${name}, \"${file}\");\n")
        list(APPEND files ${file})
        list(APPEND targets sonde-${name})
    endforeach()
    set(embedding ${CMAKE_BINARY_DIR}/generated/agents.c)
    file(CONFIGURE OUTPUT ${embedding} CONTENT "${source}")
    set_source_files_properties(${embedding} PROPERTIES OBJECT_DEPENDS "${files}")
    # A compiler cache does not see what the assembler includes.
    add_library(${layer} STATIC ${embedding})
    set_target_properties(${layer} PROPERTIES C_COMPILER_LAUNCHER "")
    target_compile_options(${layer} PRIVATE -fno-lto)
    add_dependencies(${layer} ${targets})
endfunction()
