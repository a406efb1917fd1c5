# Compiles the BPF program with clang, and embeds it in `layer`. libbpf is linked statically where
# it can be, so that sonde runs without it. Without either of them, sonde is built without BPF.
function(sonde_bpf layer)
    set(folder ${CMAKE_SOURCE_DIR}/src/${layer}/bpf)
    find_program(BPF_COMPILER clang)
    find_library(BPF_LIBRARY NAMES libbpf.a bpf)
    find_path(BPF_INCLUDE_DIR bpf/libbpf_version.h)
    if(BPF_INCLUDE_DIR)
        file(STRINGS ${BPF_INCLUDE_DIR}/bpf/libbpf_version.h recent REGEX "MAJOR_VERSION [1-9]")
    endif()
    set_source_files_properties(${folder}/python.bpf.c PROPERTIES HEADER_FILE_ONLY ON)
    if(NOT BPF_COMPILER OR NOT BPF_LIBRARY OR NOT recent)
        message(WARNING "Without clang and libbpf 1.0, Python frames will need --python. "
            "On Debian: apt-get install clang libbpf-dev")
        set_source_files_properties(${folder}/python_bpf.c PROPERTIES HEADER_FILE_ONLY ON)
        return()
    endif()
    set_source_files_properties(${folder}/python_absent.c PROPERTIES HEADER_FILE_ONLY ON)

    set(object ${CMAKE_BINARY_DIR}/generated/python.bpf.o)
    file(GLOB headers ${folder}/*.h src/agent/python/*.h)
    add_custom_command(OUTPUT ${object} DEPENDS ${folder}/python.bpf.c ${headers}
        COMMAND ${BPF_COMPILER} -target bpf -O2 -g -Wall $<$<BOOL:${SONDE_WERROR}>:-Werror>
            -ffreestanding -fno-stack-protector -fdebug-prefix-map=${CMAKE_SOURCE_DIR}=.
            -I${CMAKE_SOURCE_DIR}/src -idirafter ${BPF_INCLUDE_DIR}
            -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -c ${folder}/python.bpf.c -o ${object}
        COMMAND_EXPAND_LISTS)
    set(embedding ${CMAKE_BINARY_DIR}/generated/bpf.c)
    file(CONFIGURE OUTPUT ${embedding}
        CONTENT "#include \"agent/libraries.h\"\nAGENT_EMBED(python_bpf, \"${object}\");\n")
    set_source_files_properties(${embedding} PROPERTIES OBJECT_DEPENDS ${object})
    add_library(bpf-object STATIC ${embedding})
    set_target_properties(bpf-object PROPERTIES C_COMPILER_LAUNCHER "")
    target_compile_options(bpf-object PRIVATE -fno-lto)
    target_link_libraries(${layer} PUBLIC bpf-object ${BPF_LIBRARY} ${ELFUTILS_LIBRARIES})
endfunction()
