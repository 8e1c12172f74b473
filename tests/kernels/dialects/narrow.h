// Conversions to the narrow floats and back, under the vendor's names that `NAME` gives.

// Bits and then the value of each: bfloat16, half, E4M3, E5M2, and those two without saturation.
template <class Real> __device__ void narrow(const Real* x, float* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    NAME(bfloat16) brain(x[i]);
    __half ieee = __float2half(x[i]);
    NAME(fp8_e4m3) four(x[i]);
    NAME(fp8_e5m2) five(x[i]);
    NAME(fp8_storage_t) loose_four = NAME(cvt_float_to_fp8)(x[i], CONSTANT(NOSAT), CONSTANT(E4M3));
    NAME(fp8_storage_t) loose_five = NAME(cvt_float_to_fp8)(x[i], CONSTANT(NOSAT), CONSTANT(E5M2));
    float row[] = {
        float(__bfloat16_as_ushort(brain)), __bfloat162float(brain),
        float(__half_as_ushort(ieee)), __half2float(ieee),
        float(four.__x), float(four),
        float(five.__x), float(five),
        float(loose_four), __half2float(NAME(cvt_fp8_to_halfraw)(loose_four, CONSTANT(E4M3))),
        float(loose_five), __half2float(NAME(cvt_fp8_to_halfraw)(loose_five, CONSTANT(E5M2))),
    };
    for (int n = 0; n < 12; n++) out[12 * i + n] = row[n];
}

extern "C" __global__ void from_floats(const float* x, float* out) { narrow(x, out); }
extern "C" __global__ void from_doubles(const double* x, float* out) { narrow(x, out); }
