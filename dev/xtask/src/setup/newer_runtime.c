// The functions that AMD's libraries import from a newer glibc and libgcc than Debian 12's.

#include <arpa/inet.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

// A fortified caller also passes the size of its buffer, which the plain functions do without.
const char *__inet_ntop_chk(int family, const void *from, char *to, socklen_t size, size_t known) {
    return inet_ntop(family, from, to, size < known ? size : (socklen_t)known);
}

int __inet_pton_chk(int family, const char *from, void *to, size_t known) {
    (void)known;
    return inet_pton(family, from, to);
}

// A bfloat16 is returned in the low half of the register that would hold a float.
float __truncsfbf2(float value) {
    union { float number; uint32_t bits; } both = {value};
    uint32_t to_nearest_even = 0x7fff + (both.bits >> 16 & 1);
    both.bits = isnan(value) ? 0x7fc0 : (both.bits + to_nearest_even) >> 16;
    return both.number;
}
