# These read the program's output as other programs would, with libraries that it does not use.
# The system's interpreter comes first, since scripts/test installs them from the system's packages.
find_program(CTC_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB files CONFIGURE_DEPENDS *_test.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME EndToEnd.${name}
           COMMAND "${CTC_TEST_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider "${file}")
  set_tests_properties(EndToEnd.${name} PROPERTIES
    TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "CTC_BINARY_DIR=${PROJECT_BINARY_DIR};CTC_SANITIZERS=${CTC_SANITIZERS}")
endforeach()
