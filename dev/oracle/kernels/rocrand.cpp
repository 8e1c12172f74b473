// Writes four runs of COUNT values from Debian's rocRAND to standard output.
// usage: PROGRAM DEVICE SEED COUNT
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <rocrand/rocrand.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) if (int status = (call)) fprintf(stderr, "%s: %d\n", #call, status), exit(1)

template <class T, class... Parameters>
void generate(rocrand_rng_type type, char **arguments,
              rocrand_status (*function)(rocrand_generator, T *, size_t, Parameters...), Parameters... parameters) {
    size_t count = atol(arguments[3]);
    rocrand_generator generator;
    T *device, *host = new T[count];
    CHECK(rocrand_create_generator(&generator, type));
    if (type < ROCRAND_RNG_QUASI_DEFAULT) CHECK(rocrand_set_seed(generator, atoll(arguments[2])));
    CHECK(hipMalloc(&device, count * sizeof(T)));
    CHECK(function(generator, device, count, parameters...));
    CHECK(hipMemcpy(host, device, count * sizeof(T), hipMemcpyDeviceToHost));
    CHECK(hipFree(device));
    CHECK(rocrand_destroy_generator(generator));
    fwrite(host, sizeof(T), count, stdout);
    delete[] host;
}

int main(int, char **arguments) {
    CHECK(hipSetDevice(atoi(arguments[1])));
    generate(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, arguments, rocrand_generate);
    generate(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, arguments, rocrand_generate_uniform);
    generate(ROCRAND_RNG_PSEUDO_PHILOX4_32_10, arguments, rocrand_generate_normal, 0.0f, 1.0f);
    generate(ROCRAND_RNG_QUASI_SOBOL32, arguments, rocrand_generate);
}
