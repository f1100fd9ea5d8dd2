__global__ void operate() {
  const int lane = threadIdx.x % 32;
  int sum = lane;
  for (int apart = 8; apart > 0; apart /= 2) sum += __shfl_down_sync(~0U, sum, apart, 16);
  assert(__shfl_sync(~0U, sum, 0, 16) == (lane < 16 ? 120 : 376));
  assert(__ballot_sync(~0U, lane % 2) == 0xAAAAAAAA);
  assert(__any_sync(~0U, lane == 3) && !__all_sync(~0U, lane != 3));
  assert(__match_any_sync(~0U, lane / 8) == 0xFFU << lane / 8 * 8);
  int all_match;
  assert(__match_all_sync(~0U, 1.5, &all_match) == ~0U && all_match);
  assert(__reduce_min_sync(~0U, lane - 5) == -5 && __reduce_add_sync(~0U, lane) == 496);
  assert(__reduce_max_sync(~0U, unsigned(lane - 5)) == ~0U);
  // Lanes may meet in one operation on two lines.
  if (lane < 16) {
    assert(__shfl_xor_sync(~0U, lane, 16) == lane + 16);
  } else {
    assert(__shfl_xor_sync(~0U, lane, 16) == lane - 16);
  }
  if (lane >= 20) return;
  assert(__popc(__ballot_sync(~0U, 1)) == 20);
}

void run(int* values, cudaStream_t stream) { operate<<<1, 64, 0, stream>>>(); }
