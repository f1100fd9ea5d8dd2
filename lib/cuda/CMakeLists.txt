ctc_library(cuda SOURCES driver.cpp PRIVATE ${CMAKE_DL_LIBS})

if(CTC_BUILD_TESTS)
  add_library(fake_cuda_driver MODULE driver_double.cpp)
  ctc_test(cuda SOURCES driver_test.cpp USES ctc_cuda NEEDS fake_cuda_driver)
  target_compile_definitions(cuda_test PRIVATE FAKE_DRIVER="$<TARGET_FILE:fake_cuda_driver>")
endif()
