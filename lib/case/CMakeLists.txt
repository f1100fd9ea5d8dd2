ctc_library(case
  SOURCES array.cpp array_field.cpp call.cpp call_fields.cpp case_reader.cpp case_writer.cpp
          dtype.cpp input_kinds.cpp npy.cpp problem.cpp recipe.cpp validity.cpp
  USES ctc_base
  PRIVATE fmt::fmt)
ctc_test(case
  SOURCES case_reader_test.cpp case_writer_test.cpp dtype_test.cpp input_kinds_test.cpp
          npy_test.cpp recipe_test.cpp
  USES ctc_case)
