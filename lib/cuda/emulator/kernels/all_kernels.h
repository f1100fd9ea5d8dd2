#pragma once

struct CUstream_st;

namespace ctc::gpu::test_kernels {

struct Program {
  const char* file;  // "right/lock.cu"
  void (*run)(int* values, CUstream_st* stream);
};
extern const Program* const first_program;
extern const Program* const end_of_programs;

float rounded_to_half(float value);
float rounded_to_bfloat16(float value);

}  // namespace ctc::gpu::test_kernels
