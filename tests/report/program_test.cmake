# Runs `PROGRAM report` as a user would, in the folder WORK, on a machine with no driver.
cmake_minimum_required(VERSION 3.22)

set(ENV{VK_DRIVER_FILES} no-such-driver.json)
set(ENV{VK_ICD_FILENAMES} no-such-driver.json)
file(REMOVE_RECURSE ${WORK})
file(COPY ${DUMPS}/version-1.json ${DUMPS}/vma.json DESTINATION ${WORK})

# expect(OUTCOME PATTERN ARGUMENTS...): the page has the pattern, or the refusal has it and the page is as it was.
function(expect outcome pattern)
  file(WRITE ${WORK}/page.html old)
  execute_process(COMMAND ${PROGRAM} report ${ARGN} WORKING_DIRECTORY ${WORK} RESULT_VARIABLE code ERROR_VARIABLE err)
  file(READ ${WORK}/page.html page)
  if(NOT (outcome STREQUAL "written" AND code EQUAL 0 AND page MATCHES "${pattern}") AND
     NOT (outcome STREQUAL "refused" AND code GREATER 0 AND err MATCHES "${pattern}" AND page STREQUAL "old"))
    message(FATAL_ERROR "Expected ${outcome}, with '${pattern}', for: ${ARGN}\nExit code: ${code}\n${err}")
  endif()
endfunction()

file(READ ${WORK}/version-1.json start LIMIT 1000)
file(WRITE ${WORK}/cut.json "${start}")
expect(written "^<!DOCTYPE html>.*\"version-1.json\".*</html>" version-1.json --output page.html)
expect(written "\"vma.json\".*\"version-1.json\"" --output page.html vma.json version-1.json)
expect(refused "cut.json: the dump is cut" version-1.json cut.json --output page.html)
expect(refused "cannot read none.json" none.json --output page.html)
expect(refused "cannot write none/page.html" vma.json --output none/page.html)
expect(refused "would overwrite a dump" vma.json --output ./vma.json)
expect(refused "--output is required" vma.json)
expect(refused "Most 2" vma.json vma.json vma.json --output page.html)
