// The mode in which 32-bit denormals count as zero. Halves and doubles keep theirs.
// options: -fgpu-flush-denormals-to-zero
#include "defined.h"

DEVICE f32 flushed(f32 a) { return as<u32>(a) & 0x7f800000 ? a : as<f32>(as<u32>(a) & 1u << 31); }

KERNEL(flushing) {
    f32 a = t.own.f[0], b = t.own.f[1], c = t.own.f[2], x = flushed(a), y = flushed(b), z = flushed(c);
    MODEL(a + b, flushed(x + y));
    MODEL(a * c, flushed(x * z));
    MODEL(c * 0x1p-120f, flushed(z * 0x1p-120f));
    MODEL(fused(a, b, c), flushed(fused(x, y, z)));
    MODEL(b * c + a, flushed(flushed(y * z) + x));
    MODEL(a < b, x < y);
    MODEL(a == 0, x == 0);
    MODEL((f64)a, (f64)x);
    MODEL((f32)t.own.d[0], flushed(t.own.d[0]));
    MODEL(t.common.f[0] * b, flushed(flushed(t.common.f[0]) * y));
    // Division turns denormals on while it iterates, and off again.
    MODEL(a / b, flushed(x / y));
    MODEL(a - c, flushed(x - z));
    SAME(t.own.d[0] * t.own.d[1]);
    SAME(t.own.h[0] * t.own.h[1]);
}
