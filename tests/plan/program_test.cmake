# Runs `PROGRAM plan` as a user would, in the folder WORK, on a machine with no driver.
cmake_minimum_required(VERSION 3.22)

set(ENV{VK_DRIVER_FILES} no-such-driver.json)
set(ENV{VK_ICD_FILENAMES} no-such-driver.json)
file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})

macro(plan)
  execute_process(COMMAND ${PROGRAM} plan ${ARGN} WORKING_DIRECTORY ${WORK}
    RESULT_VARIABLE code OUTPUT_VARIABLE out ERROR_VARIABLE err)
endmacro()

function(expect)
  if(NOT (${ARGN}))
    message(FATAL_ERROR "Expected: ${ARGN}\nExit code: ${code}\n${out}\n${err}")
  endif()
endfunction()

function(expect_refusal cause)
  plan(${ARGN})
  expect(code GREATER 0 AND err MATCHES "${cause}" AND NOT out MATCHES .)
endfunction()

function(expect_figures expected_height expected_bound)
  plan(${ARGN} --json)
  expect(code EQUAL 0)
  string(JSON height GET "${out}" height)
  string(JSON bound GET "${out}" lower_bound)
  expect(height EQUAL expected_height AND bound EQUAL expected_bound)
endfunction()

function(expect_file name pattern)
  file(READ ${WORK}/${name} out)
  expect(out MATCHES "${pattern}")
endfunction()

file(WRITE ${WORK}/two.csv "Size;ID;Lower;Upper\r\n64;a;0;1\r\n64;b;1;2\r\n")
set(planned "^size,id,lower,upper,offset\n64,a,0,1,0\n64,b,1,2,0\n$")
expect_figures(64 64 two.csv --time-limit-ms 50 --output out.csv --svg out.svg)
expect_file(out.csv "${planned}")
expect_file(out.svg "^<svg.*>a</text>.*>b</text>.*</svg>\n$")

# In place, and then once more with its own offsets.
foreach(round RANGE 1)
  expect_figures(64 64 two.csv --output two.csv)
  expect_file(two.csv "${planned}")
endforeach()

plan(${SOURCE}/examples/frame.csv)
expect(code EQUAL 0 AND out MATCHES "height +[0-9]+ bytes.*lower bound +91750400 bytes.*no sharing +217645056 bytes.*saving")

file(WRITE ${WORK}/out.csv old)
file(WRITE ${WORK}/out.svg old)
file(WRITE ${WORK}/bad.csv "id,lower,upper,size\na,0,1,8\nb,3,2,8\n")
expect_refusal("bad.csv, line 3: the lifetime is reversed" bad.csv --output out.csv --svg out.svg)
expect_refusal("cannot read none.csv" none.csv --output out.csv)
expect_refusal("cannot write none/out.svg" two.csv --output out.csv --svg none/out.svg)
expect_refusal("name the same file" two.csv --output out.csv --svg ./out.csv)
expect_refusal("would overwrite the input" two.csv --svg two.csv)
expect_refusal("'-1' is not a whole number" two.csv --time-limit-ms=-1)
expect_file(out.csv "^old$")
expect_file(out.svg "^old$")
expect_file(two.csv "${planned}")
file(GLOB files ${WORK}/*)
list(LENGTH files count)
expect(count EQUAL 4)
