// The same calls of printf, on the host or in a kernel of one thread.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define MAIN extern "C" __global__ void print()
#else
#include <stdio.h>
#define MAIN int main()
#endif

MAIN {
    printf("plain, and 100%% so\n");
    const long long integers[] = {0, 1, -1, 42, -300, 70000, -2147483648, 0x7fffffffffffffff};
#pragma nounroll
    for (long long wide : integers) {
        int n = wide;
        printf("%d %i %u %x %X %o %#x %#o\n", n, n, n, n, n, n, n, n);
        printf("[%8d] [%-8d] [%08d] [%+d] [% d] [%.4d] [%8.3d] [%.0d] [%#010x] [%*d] [%*d]\n", n, n, n, n, n, n, n, n, n, 6, n, -6, n);
        printf("%hhd %hhu %hd %hu %ld %lld %llx %zu\n", n, n, n, n, (long)wide, wide, wide, (size_t)wide);
    }
    const double floats[] = {0, -0.0, 0.5, 2.5, -1.005, 99999.5, 1e-5, 0.0001, 123456789.125, 1e22, 5e-324, __builtin_inf(), __builtin_nan("")};
#pragma nounroll
    for (double x : floats) {
        printf("%f %.0f %#.0f %.20f %F %lf %f\n", x, x, x, x, x, x, (float)x);
        printf("%e %.0e %E %g %G %.3g %#g %.0g %.17g %a %.2A\n", x, x, x, x, x, x, x, x, x, x, x);
        printf("[%12.3f] [%-12.1e] [%012.2f] [%+g] [% f] [%*.*f]\n", x, x, x, x, x, 9, 1, x);
    }
    printf("%c%c [%3c] [%-3c] %s [%8s] [%-8s] [%.2s] [%s]\n", 'o', 'k', 'a', 'b', "süß", "right", "left", "cut", "");
    printf("%p\n", (void *)0x1234);
    printf("%d\n", printf("counted "));
}
