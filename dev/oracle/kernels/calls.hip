// Stacks, calls, flat addresses, spills and the module's own data.
#include "defined.h"

NOINLINE u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

NOINLINE u64 chain(const u64 *above, u32 depth) {
    u64 own[6];
    for (int i = 0; i < 6; i++) own[i] = above[(i + depth) % 4] * 31 + i;
    return depth == 0 ? own[above[0] % 6] : chain(own, depth - 1) ^ own[depth % 6];
}

KERNEL(recursion) {
    SAME(fibonacci(t.own.w[0] % 9));
    SAME(chain(t.own.w, t.own.w[1] % 12));
}

NOINLINE f64 sum(f64 a, f64 b) { return a + b; }
NOINLINE f64 product(f64 a, f64 b) { return a * b; }
NOINLINE f64 fraction(f64 a, f64 b) { return a / b; }
GLOBAL f64 (*table[3])(f64, f64) = {sum, product, fraction};

struct Shape {
    MEMBER virtual u32 area() const { return 0; }
};
struct Square : Shape {
    u32 side;
    MEMBER u32 area() const override { return side * side; }
};
struct Triangle : Shape {
    u16 base, height;
    MEMBER u32 area() const override { return (u32)base * height / 2; }
};

KERNEL(indirect_calls) {
    SAME(table[t.common.w[0] % 3](t.own.d[0], t.own.d[1]));
    SAME(table[t.own.w[0] % 3](t.own.d[0], t.own.d[1]));
    Square square;
    Triangle triangle;
    square.side = triangle.base = t.own.w[1];
    triangle.height = t.own.w[2];
    Shape *volatile shape = t.own.w[3] % 2 ? (Shape *)&square : &triangle;
    SAME(shape->area());
}

// Too large for registers, so it is passed and returned on the stack.
struct Record {
    u8 tag;
    f64 weight;
    i16 samples[77];
};

NOINLINE Record advanced(Record record, u32 at) {
    record.samples[at % 77] -= record.tag;
    record.weight *= record.samples[(at + 1) % 77];
    return record;
}

KERNEL(large_arguments) {
    Record record{(u8)t.own.w[0], t.own.d[0]};
    for (int i = 0; i < 77; i++) record.samples[i] = t.own.w[i % 4] >> i % 50;
    Record *stored = (Record *)t.work + t.id;
    *stored = advanced(advanced(record, t.own.w[1]), t.own.w[2]);
    barrier();
    record = ((Record *)t.work)[t.id ^ 77];
    SAME(record.weight);
    SAME(record.samples[t.own.w[3] % 77]);
}

NOINLINE u32 on_a_dynamic_stack(u32 count, u32 seed) {
#if __clang_major__ >= 20
    u32 *values = (u32 *)__builtin_alloca(count * 4);
#else
    u32 values[40];
#endif
    for (u32 i = 0; i < count; i++) values[i] = seed * i + fibonacci(i % 3);
    return values[seed % count];
}

KERNEL(dynamic_stack) {
    SAME(on_a_dynamic_stack(t.common.w[0] % 40 + 1, t.own.w[0]));
    SAME(on_a_dynamic_stack(t.own.w[1] % 40 + 1, t.own.w[2]));
}

struct __attribute__((packed)) Packed {
    u8 a;
    u64 b;
    u16 c;
    u32 d;
    vec<u32, 4> e;
};

NOINLINE void unaligned(Thread &t, Packed *packed) {
    *packed = {1, t.own.w[0], (u16)t.own.w[1], (u32)t.own.w[2], (vec<u32, 4>)(u32)t.own.w[3]};
    barrier();
    __builtin_memmove((u8 *)packed + t.own.w[0] % 3, (u8 *)packed + t.own.w[1] % 3, t.own.w[2] % 28);
    __builtin_memset((u8 *)packed + 3, t.id, t.own.w[3] % 9);
    SAME(packed->b + packed->c + packed->d + packed->e.x + packed->e.w);
}

KERNEL(flat_addresses) {
    SHARED Packed shared[BLOCK];
    Packed own[2];
    Packed *places[] = {shared + t.id, own + 1, (Packed *)t.work + t.id};
    for (u32 turn = 0; turn < 3; turn++) unaligned(t, places[(t.id + turn) % 3]);
    barrier();
    SAME(shared[t.id ^ 1].b + shared[t.id ^ 2].e.y + own[1].d);
}

// More values are alive at once than there are registers.
KERNEL(spills) {
    u32 each[150], all[120];
#pragma unroll
    for (int i = 0; i < 150; i++) each[i] = ((const volatile u32 *)t.all)[t.id + i * 7];
#pragma unroll
    for (int i = 0; i < 120; i++) all[i] = ((const u32 *)t.all)[t.block + i * 3];
    u32 hash = 0;
    for (u32 round = t.common.w[0] % 2; round < 3; round++) {
#pragma unroll
        for (int i = 0; i < 150; i++) hash = hash * 33 + (each[i] += all[i % 120] ^ hash);
    }
    SAME(hash);
}

CONSTANT f32 weights[5] = {0.5f, -1.25f, 3e-40f, 7, 1e30f};
GLOBAL const char *words[3] = {"alpha", "beta", "gamma"};
GLOBAL u32 zeroed[THREADS];

KERNEL(module_data) {
    SAME(weights[t.own.w[0] % 5] * weights[t.common.w[0] % 5]);
    SAME(words[t.own.w[1] % 3][t.own.w[2] % 5]);
    SAME(zeroed[t.block * BLOCK + t.id] += t.own.w[3]);
}

KERNEL(wide_integers) {
    unsigned __int128 a = (unsigned __int128)t.own.w[0] << 64 | t.own.w[1];
    unsigned __int128 b = (unsigned __int128)t.own.w[2] << 64 | t.own.w[3];
    unsigned __int128 c = a * b + (a >> t.id) - (b << t.common.w[0] % 128);
    SAME((u64)c);
    SAME((u64)(c >> 64) + (a < b));
}
