# Compiles the BPF programs with clang, and embeds them in `layer`. libbpf is linked statically where
# it can be, so that sonde runs without it. Without either of them, sonde is built without BPF.
function(sonde_bpf layer)
    set(folder ${CMAKE_SOURCE_DIR}/src/${layer}/bpf)
    find_program(BPF_COMPILER clang)
    find_library(BPF_LIBRARY NAMES libbpf.a bpf)
    find_path(BPF_INCLUDE_DIR bpf/libbpf_version.h)
    if(BPF_INCLUDE_DIR)
        file(STRINGS ${BPF_INCLUDE_DIR}/bpf/libbpf_version.h recent REGEX "MAJOR_VERSION [1-9]")
    endif()
    file(GLOB programs ${folder}/*.bpf.c)
    file(GLOB stand_ins ${folder}/*_absent.c)
    set_source_files_properties(${programs} PROPERTIES HEADER_FILE_ONLY ON)
    if(NOT BPF_COMPILER OR NOT BPF_LIBRARY OR NOT recent)
        message(WARNING "Without clang and libbpf 1.0, Python frames will need --python. "
            "On Debian: apt-get install clang libbpf-dev")
        set_source_files_properties(${folder}/python_bpf.c ${folder}/stack_copy.c
            PROPERTIES HEADER_FILE_ONLY ON)
        return()
    endif()
    set_source_files_properties(${stand_ins} PROPERTIES HEADER_FILE_ONLY ON)

    file(GLOB headers ${folder}/*.h src/agent/python/*.h)
    set(content "#include \"agent/libraries.h\"\n")
    foreach(program ${programs})
        get_filename_component(name ${program} NAME_WE)
        set(object ${CMAKE_BINARY_DIR}/generated/${name}.bpf.o)
        add_custom_command(OUTPUT ${object} DEPENDS ${program} ${headers}
            COMMAND ${BPF_COMPILER} -target bpf -O2 -g -Wall $<$<BOOL:${SONDE_WERROR}>:-Werror>
                -ffreestanding -fno-stack-protector -fdebug-prefix-map=${CMAKE_SOURCE_DIR}=.
                -I${CMAKE_SOURCE_DIR}/src -idirafter ${BPF_INCLUDE_DIR}
                -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
                -c ${program} -o ${object}
            COMMAND_EXPAND_LISTS)
        list(APPEND objects ${object})
        string(APPEND content "AGENT_EMBED(${name}_bpf, \"${object}\");\n")
    endforeach()
    set(embedding ${CMAKE_BINARY_DIR}/generated/bpf.c)
    file(CONFIGURE OUTPUT ${embedding} CONTENT "${content}")
    set_source_files_properties(${embedding} PROPERTIES OBJECT_DEPENDS "${objects}")
    add_library(bpf-object STATIC ${embedding})
    set_target_properties(bpf-object PROPERTIES C_COMPILER_LAUNCHER "")
    target_compile_options(bpf-object PRIVATE -fno-lto)
    target_link_libraries(${layer} PUBLIC bpf-object ${BPF_LIBRARY} ${ELFUTILS_LIBRARIES})
endfunction()
