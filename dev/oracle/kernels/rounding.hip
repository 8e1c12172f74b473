// The four rounding modes, set in the MODE register and with `fesetround`.
#include "defined.h"

#ifdef __HIP__
// The operands pass through the first statement and the result through the second, so the
// operation stays between them.
#define IN_MODE(mode, T, operation)                                                                \
    ({                                                                                             \
        asm volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), %3\n s_nop 2"                   \
                     : "+v"(a), "+v"(b), "+v"(c) : "n"(mode * 5));                                 \
        T result = operation;                                                                      \
        asm volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 0\n s_nop 2" : "+v"(result));   \
        result;                                                                                    \
    })
#else
#include <fenv.h>
constexpr int MODES[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
#define IN_MODE(mode, T, operation)                                                                \
    ({                                                                                             \
        fesetround(MODES[mode]);                                                                   \
        volatile T result = operation;                                                             \
        fesetround(FE_TONEAREST);                                                                  \
        result;                                                                                    \
    })
#endif

#define IN_EACH_MODE(T, operation)                                                                 \
    SAME(IN_MODE(0, T, operation));                                                                \
    SAME(IN_MODE(1, T, operation));                                                                \
    SAME(IN_MODE(2, T, operation));                                                                \
    SAME(IN_MODE(3, T, operation))

template <class T> DEVICE void arithmetic(Thread &t, T a, T b, T c) {
    IN_EACH_MODE(T, a + b);
    IN_EACH_MODE(T, a - c);
    IN_EACH_MODE(T, a * b);
    IN_EACH_MODE(T, fused(a, b, c));
}

KERNEL(floats) { arithmetic(t, t.own.f[0], t.own.f[1], t.own.f[2]); }
KERNEL(doubles) { arithmetic(t, t.own.d[0], t.own.d[1], t.own.d[2]); }

KERNEL(conversions) {
    f64 a = t.own.d[0];
    i32 b = t.own.w[0];
    u32 c = t.own.w[1];
    IN_EACH_MODE(f32, a);
    IN_EACH_MODE(f32, b);
    IN_EACH_MODE(f32, c);
}

KERNEL(to_halves) {
    f32 a = t.own.f[0], b = 0, c = 0;
    IN_EACH_MODE(f16, a);
}
