__global__ void compute(int* values) {
  const float zero = values[0];
  assert(__float2int_rn(2.5F + zero) == 2 && __float2int_ru(2.1F) == 3);
  assert(__float2int_rd(-2.1F) == -3 && __float2int_rz(-2.9F) == -2);
  assert(__float2int_rn(1e20F + zero) == INT_MAX && __float2uint_rn(zero - 1) == 0);
  assert(__int2float_rd(16777217) == 16777216 && __int2float_ru(16777217) == 16777218);
  assert(__fadd_ru(1, 1e-10F) > 1 && __fadd_rd(1, 1e-10F) == 1 && __fadd_rz(-1, 1e-10F) > -1);
  assert(__double2float_rd(0.1) < 0.1 && __double2float_ru(0.1) > 0.1 && __frsqrt_rn(4) == 0.5F);
  assert(__mul24(-3, 0x1000005) == -15 && __mulhi(-1, 2) == -1 && __clzll(1) == 63);
  assert(__byte_perm(0x33221100, 0x77665544, 0x0246) == 0x00224466 && __fns(0x16, 0, 2) == 2);
  assert(__funnelshift_l(0x80000000, 1, 1) == 3 && __sad(-2, 3, 1) == 6 && __hadd(3, 4) == 3);
  const __half2 pair = __hfma2(__floats2half2_rn(1, 2), __float2half2_rn(3), make_half2(1.F, 0.F));
  assert(__low2float(pair) == 4 && __high2float(__hadd2(pair, pair)) == 12);
  assert(__half_as_ushort(__float2half_ru(1.0001F)) == 0x3C01 && __hbgt2(pair, __hneg2(pair)));
  assert(__half_as_ushort(__float2half_rz(-1.0009F)) == 0xBC00);
  assert(__bfloat162int_rd(__float2bfloat16(-1.5F)) == -2);
  __stcg(&values[1], __ldg(&values[2]) + __ldcs(&values[3]) + (clock64() < 0));
}

void run(int* values, cudaStream_t stream) { compute<<<1, 1, 0, stream>>>(values); }
