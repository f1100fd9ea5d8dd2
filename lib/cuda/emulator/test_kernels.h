#pragma once

#include <cstddef>

// Small kernels for emulator_test.cpp. Each function launches one on 64 ints of device memory.

namespace ctc::gpu::test_kernels {

enum class Slip { none, no_barrier, two_barriers, past_shared, unwritten_shared, past_global };

void mirror(int* values, Slip slip, int blocks);
void sum_in_warps(int* values);
void count_in_three_dimensions(int* values);
void pass_along_warp(int* values, bool with_syncwarp);
void write_from_each_block(int* values, bool atomically);
void write_halves_of_words(int* values);
void increment(int* values, unsigned blocks, unsigned threads, std::size_t shared_bytes);
void wait_for_a_later_thread(int* values);
void use_ptx(int* values);
void read_on_host(int* values);
float rounded_to_half(float value);
float rounded_to_bfloat16(float value);

}  // namespace ctc::gpu::test_kernels
