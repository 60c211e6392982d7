function(step)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Neither build may look for anything but Vulkan's headers.
foreach(package IN ITEMS Vulkan fmt CLI11 nlohmann_json GTest rapidcheck)
  list(APPEND options -DCMAKE_DISABLE_FIND_PACKAGE_${package}=ON)
endforeach()
list(APPEND options -G ${GENERATOR} --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Debug)

file(REMOVE_RECURSE ${WORK})
step(${CMAKE_COMMAND} -S ${SOURCE} -B ${WORK}/pave ${options})
step(${CMAKE_COMMAND} --build ${WORK}/pave)
step(${CMAKE_COMMAND} --install ${WORK}/pave --prefix ${WORK}/prefix)
step(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${WORK}/consumer ${options} -DCMAKE_PREFIX_PATH=${WORK}/prefix)
step(${CMAKE_COMMAND} --build ${WORK}/consumer)
step(${WORK}/consumer/consumer)
