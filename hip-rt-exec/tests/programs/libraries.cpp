// AMD's own libraries, which are HIP programs too: rocRAND, and rocBLAS if WITH_BLAS is defined.
#include "common.h"

// Declared here, since the headers of one release do not suit the compiler of another.
extern "C" {
int rocrand_create_generator(void **generator, int kind);
int rocrand_set_seed(void *generator, unsigned long long seed);
int rocrand_generate(void *generator, int *out, size_t count);
int rocrand_destroy_generator(void *generator);

int rocblas_create_handle(void **handle);
int rocblas_set_stream(void *handle, hipStream_t stream);
int rocblas_sscal(void *handle, int n, const float *alpha, float *x, int step);
int rocblas_sdot(void *handle, int n, const float *x, int x_step, const float *y, int y_step,
                 float *result);
int rocblas_sgemm(void *handle, int a_form, int b_form, int m, int n, int k, const float *alpha,
                  const float *a, int a_step, const float *b, int b_step, const float *beta,
                  float *c, int c_step);
int rocblas_destroy_handle(void *handle);
}

#ifdef WITH_BLAS
int main() {
    const int plain = 111, m = 9, n = 7, k = 5;
    float host[128], two = 2, one = 1, dot, *a = zeros<float>(128), *c = zeros<float>(m * n);
    for (int i = 0; i < 128; i++) host[i] = i % 11 - 4;
    MUST(hipMemcpy(a, host, sizeof host, hipMemcpyHostToDevice));
    void *blas;
    hipStream_t stream;
    MUST(hipStreamCreate(&stream));
    VALUE(rocblas_create_handle(&blas));
    VALUE(rocblas_set_stream(blas, stream));
    VALUE(rocblas_sgemm(blas, plain, plain, m, n, k, &one, a, m, a + 64, k, &one, c, m));
    VALUE(rocblas_sscal(blas, m * n, &two, c, 1));
    VALUE(rocblas_sdot(blas, m * n, c, 1, a, 1, &dot));
    VALUE(rocblas_destroy_handle(blas));

    float expected = 0;
    for (int i = 0; i < m * n; i++) {
        for (int j = 0; j < k; j++) {
            expected += 2 * host[j * m + i % m] * host[64 + i / m * k + j] * host[i];
        }
    }
    VALUE(dot);
    return dot != expected;
}
#else
int main() {
    const int philox = 404;
    int *words = zeros<int>(8), first;
    void *generator;
    VALUE(rocrand_create_generator(&generator, philox));
    VALUE(rocrand_set_seed(generator, 0));
    VALUE(rocrand_generate(generator, words, 8));
    download("words", words, 8);
    VALUE(rocrand_destroy_generator(generator));
    MUST(hipMemcpy(&first, words, 4, hipMemcpyDeviceToHost));
    // Philox's published answer for a key and a counter of zero.
    return first != 0x6627e8d5;
}
#endif
