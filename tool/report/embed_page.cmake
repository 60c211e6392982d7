# Joins page/page.html, page/page.css and the SCRIPTS, and writes the bytes to OUTPUT as a C++ initialiser.
cmake_minimum_required(VERSION 3.22)

# A browser drops carriage returns before it takes a digest.
function(read_text variable)
  set(all "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    string(APPEND all "\n${text}")
  endforeach()
  string(REPLACE "\r" "" all "${all}")
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

# SHA-256 in base 64, by which the page's security policy knows its own script and style.
function(digest variable text)
  set(digits ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  set(result "")
  foreach(bit RANGE 0 255 6)
    math(EXPR first "${bit} / 4")
    string(SUBSTRING ${hex}0 ${first} 2 byte)
    math(EXPR value "(0x${byte} >> (2 - ${bit} % 4)) & 63")
    string(SUBSTRING ${digits} ${value} 1 digit)
    string(APPEND result ${digit})
  endforeach()
  set(${variable} sha256-${result}= PARENT_SCOPE)
endfunction()

read_text(style ${CMAKE_CURRENT_LIST_DIR}/page/page.css)
read_text(script ${SCRIPTS})
digest(style_digest "${style}")
digest(script_digest "${script}")
file(READ ${CMAKE_CURRENT_LIST_DIR}/page/page.html page)
string(CONFIGURE "${page}" page @ONLY)

# Visual C++ takes no string literal of this length.
string(HEX "${page}" hex)
string(REGEX REPLACE "(..)" "'\\\\x\\1',\n" characters "${hex}")
file(WRITE ${OUTPUT} "${characters}")
