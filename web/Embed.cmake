# Writes assets.c from the style sheets and the modules in the folder WEB.
#
# The modules become one: each follows those that it imports, less its import statements. So they
# share one scope, and no two may declare the same name.

function(append_module name)
    get_property(seen GLOBAL PROPERTY seen_${name})
    if(seen)
        return()
    endif()
    set_property(GLOBAL PROPERTY seen_${name} TRUE)
    file(READ ${WEB}/${name} text)
    string(REGEX MATCHALL "} from '\\./[a-z_]+\\.js'" imports "${text}")
    foreach(import ${imports})
        string(REGEX MATCH "[a-z_]+\\.js" imported ${import})
        append_module(${imported})
    endforeach()
    string(REGEX REPLACE "\nimport {[^}]*} from '[^']*';" "" text "\n${text}")
    string(REPLACE "\r" "" text "${text}")
    set(script "${script}${text}" PARENT_SCOPE)
endfunction()

function(append_array name hex)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
    file(APPEND assets.c "const unsigned char ${name}[] = {${bytes}};\n")
endfunction()

append_module(main.js)
string(HEX "${script}" script_hex)
string(SHA256 script_hash "${script}")
foreach(sheet base tables charts)
    file(READ ${WEB}/${sheet}.css hex HEX)
    string(APPEND style_hex ${hex})
endforeach()

file(READ ${WEB}/svg_flame.js svg_hex HEX)

file(WRITE assets.c "")
append_array(svg_flame_script ${svg_hex}00)
append_array(html_style ${style_hex}00)
append_array(html_script ${script_hex}00)
append_array(html_script_sha256 ${script_hash})
